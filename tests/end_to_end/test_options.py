"""No option is guessed at, or dropped."""

from pathlib import Path

import pytest
from support import kernel, translate

from fcuda_py.cli.main import COMMANDS, main

KERNELS = "".join(f"__global__ void {name}(int *y) {{ y[threadIdx.x] = 1; }}\n" for name in "abc")
PLAIN = ["k.cu", "-O0", "--block", "4"]


@pytest.fixture(autouse=True)
def with_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.cu").write_text(KERNELS)


@pytest.fixture
def usage_error(capsys):
    def message(*words):
        with pytest.raises(SystemExit, match="2"):
            main(words)
        return capsys.readouterr().err.splitlines()[-1]

    return message


@pytest.mark.parametrize("command", COMMANDS)
def test_options_are_not_abbreviated(command, usage_error):
    required = ["-o", "out"] if command == "project" else []
    assert "unrecognized arguments: --hel" in usage_error(command, "k.cu", *required, "--hel")


def test_a_second_name_is_not_dropped(usage_error):
    two = ["k.cu", "--kernel", "a", "--kernel", "b"]
    for command in ("verify", "explain", "explore"):
        assert "only one --kernel" in usage_error(command, *two)
    assert "--report" in usage_error("translate", *two, "--report", "r.json")
    assert "only one --top" in usage_error("lint", "k.cu", "--top", "a", "--top", "b")


def test_several_kernels_are_translated_as_with_all():
    assert main(["translate", *PLAIN, "--all", "-o", "all"]) == 0
    assert main(["translate", *PLAIN, "--kernel", "c", "--kernel", "a", "-o", "two"]) == 0
    written = {path.name: path.read_text() for path in Path("two").iterdir()}
    assert sorted(written) == ["a.cpp", "a.json", "c.cpp", "c.json"]
    assert all(text == Path("all", name).read_text() for name, text in written.items())
    assert main(["translate", *PLAIN, "--kernel", "a", "--kernel", "none", "-o", "two"]) == 1


def test_a_project_has_each_kernel_that_is_named(capsys):
    assert (
        main(["project", *PLAIN, "--grid", "1", "--kernel", "c", "--kernel", "a", "-o", "p"]) == 0
    )
    assert "a, c -> p" in capsys.readouterr().err


def test_undefining_settles_a_doubt():
    Path("k.cu").write_text("#include <config.h>\n" + kernel("\n#ifdef BIAS\n*y = 1;\n#endif\n"))
    assert [main(["translate", *PLAIN, *more]) for more in ([], ["-UBIAS"])] == [1, 0]


def test_the_logic_budget_binds_the_tuner():
    source = kernel("y[i] = x[i] / n;")
    free = translate(source).translation.estimate.area.lut
    bound = translate(f"#pragma fcuda lut {free // 2}\n{source}")
    assert bound.translation.estimate.area.lut <= free // 2
    tiny = translate(source, level=0, lut=10)
    assert "the budget (--lut) is 10" in tiny.translation.warnings[-1].message
