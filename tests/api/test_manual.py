"""The examples in the pages on verifying, estimates, projects and Python run as printed."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from fcuda_py.cli.main import main

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    assert found
    return "".join(found)


def run_session(page):
    for command, printed in re.findall(r"^\$ (.*)\n([^$]*)", blocks(page, "console"), re.M):
        words = shlex.split(command)
        words[:1] = [sys.executable, "-m", "fcuda_py"] if words[0] == "fcuda" else words[:1]
        assert subprocess.check_output(words, stderr=subprocess.STDOUT, text=True) == printed


@pytest.fixture(autouse=True)
def beside_the_samples(tmp_path, monkeypatch):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    monkeypatch.chdir(tmp_path)


def test_verifying():
    run_session("verifying.md")


def test_estimates(capsys):
    Path("mine.toml").write_text(blocks("estimates.md", "toml"))
    for command in re.findall(r"^fcuda (.*)", blocks("estimates.md", "sh"), re.M):
        assert main([*command.split(), "--part=mine.toml"]) == 0
    assert re.search(r"^DSP +\d+ of 360$", capsys.readouterr().out, re.M)


def test_projects():
    run_session("projects.md")
    Path("saxpy/mine.cpp").write_text(blocks("projects.md", "cpp"))
    fakes = ROOT / "tests/project/fakes"
    command = ["g++", "-std=c++17", "-fsyntax-only", f"-I{fakes}", "-DBANKS=0", "saxpy/mine.cpp"]
    assert subprocess.run(command).returncode == 0


def test_python():
    exec(blocks("python.md", "python"), {})
    assert Path("saxpy/Makefile").exists()
