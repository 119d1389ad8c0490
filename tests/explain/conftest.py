import pytest
from support import ROOT

from fcuda_py.cli.main import main


@pytest.fixture
def explain(capsys, monkeypatch):
    """Runs the command from the project's root, and returns what it printed."""
    monkeypatch.chdir(ROOT)

    def run(*words):
        assert main(["explain", *map(str, words)]) == 0
        return capsys.readouterr().out

    return run
