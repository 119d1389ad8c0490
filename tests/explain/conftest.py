import os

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


@pytest.fixture
def up_to_date():
    """With FCUDA_REFRESH=1 the file is rewritten instead."""

    def check(path, text, essence=lambda text: text):
        if os.environ.get("FCUDA_REFRESH"):
            path.write_text(text)
        assert essence(path.read_text()) == essence(text), "run again with FCUDA_REFRESH=1"

    return check
