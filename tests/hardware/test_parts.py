import pytest

from fcuda_py.hardware.operators import core, dsp_count, multiplier, shifts_and_adds
from fcuda_py.hardware.parts import boards, find_part
from fcuda_py.ir.build import binary, const
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.expressions import Call, Var
from fcuda_py.ir.types import F32, F64, I32

U55C = find_part("u55c")


def test_the_default_board():
    assert (U55C.clock_mhz, U55C.dsp_budget, U55C.port_bits) == (300, 2400, 512)
    assert U55C.bank_bytes_per_cycle == pytest.approx(47.9, abs=0.05)


@pytest.mark.parametrize("board", boards(), ids=lambda board: board.name)
def test_a_board_is_found_by_name_and_by_part_string(board):
    assert find_part(board.name.upper()) == find_part(board.device) == board


def test_another_package_of_a_known_chip_keeps_its_part_string():
    part = find_part("xc7z020-clg484-1")
    assert (part.device, part.dsp) == ("xc7z020-clg484-1", 220)


@pytest.mark.parametrize("name", ["u999", "", "xcu55c-x; rm y", "absent.toml"])
def test_an_unknown_part_is_refused(name):
    with pytest.raises(Refusal, match=r"\[part\]"):
        find_part(name)


def test_a_part_file_changes_a_board(tmp_path):
    (path := tmp_path / "mine.toml").write_text('base = "kv260"\ndsp = 500\nclock_mhz = 250\n')
    part = find_part(str(path))
    assert (part.name, part.dsp_budget, part.period_ns, part.port_bits) == ("mine", 400, 4, 128)


def test_a_whole_part_file_may_leave_out_the_limit_on_all_banks(tmp_path):
    keys = {key: value for key, value in vars(U55C).items() if key != "memory_gb_per_s"}
    (path := tmp_path / "mine.toml").write_text("".join(f"{k} = {v!r}\n" for k, v in keys.items()))
    assert find_part(str(path)) == U55C


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("dsp = 5", "it lacks device"),
        ('base = "nothing"', "'base' must be one of"),
        ('base = "u50"\ndps = 5', "'dps' is not one of"),
        ('base = "u50"\ndsp = "many"', "'dsp' must be a whole number"),
        ('base = "u50"\nbanks = 0', "'banks' must be a whole number of 1 or more"),
        ('base = "u50"\nclock_mhz = nan', "'clock_mhz' must be a number above 0"),
        ('base = "u50"\nport_bits = 100', "'port_bits' must be one of 32"),
        ('base = "u50"\ndevice = "a b"', "'device' must be letters"),
        ("base = ", "cannot use the part file"),
    ],
)
def test_a_bad_part_file_is_refused(tmp_path, text, complaint):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(Refusal, match=complaint):
        find_part(str(path))


@pytest.mark.parametrize(
    ("name", "board", "megahertz", "latency"),
    [
        ("fadd", "u280", 300, 6),
        ("fadd", "u55c", 220, 4),
        ("fmul", "u280", 300, 3),
        ("fmul", "u280", 400, 5),
        ("dmul", "zcu104", 100, 4),
        ("fadd", "pynq-z2", 100, 4),
        ("ddiv", "pynq-z2", 100, 58),
    ],
)
def test_cores_have_the_latencies_that_reports_show(name, board, megahertz, latency):
    assert core(name, find_part(board).at_clock(megahertz)).latency == latency


@pytest.mark.parametrize(("bits", "dsp"), [((16, 16, 32), 1), ((24, 24, 48), 2), ((32, 32, 32), 3)])
def test_a_product_takes_a_dsp_for_each_partial_product(bits, dsp):
    assert multiplier(*bits, U55C).dsp == dsp


def test_easy_constants_need_no_multiplier():
    assert [shifts_and_adds(n) for n in (16, -4, 3, 240, 400)] == [0, 0, 1, 1, None]


def test_dsps_of_an_expression():
    x, y, i = Var("x", F32), Var("y", F64), Var("i", I32)
    square = binary("*", x, x)
    assert dsp_count(binary("+", square, square), U55C) == 3 + 2
    assert dsp_count(binary("*", y, y), U55C) == 8
    assert dsp_count(Call("expf", (x,), F32), U55C) == 7
    assert dsp_count(binary("*", i, const(16)), U55C) == 0
