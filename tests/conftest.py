import os

import pytest


@pytest.fixture
def up_to_date():
    """With FCUDA_REFRESH=1 the file is rewritten instead."""

    def check(path, text, essence=lambda text: text):
        if os.environ.get("FCUDA_REFRESH"):
            path.write_text(text)
        assert essence(path.read_text()) == essence(text), "run again with FCUDA_REFRESH=1"

    return check
