"""Bursts along rows whose starts data chooses."""

import numpy as np
import pytest
from support import kernel, tiled

_PARAMETERS = "const int *at, const int *x, int *y, int n"
_EACH = "int b = blockIdx.x, row = at[b]; for (int c = t; c < n; c += 16)"


def _tiled(body):
    return tiled(kernel(body, _PARAMETERS), block=16, merge=(4, 1, 1), lanes=4)


@pytest.mark.parametrize(
    "body",
    [
        f"{_EACH} y[b * n + c] = x[row * n + c] + row;",
        f"{_EACH} y[b * n + c] = (x + (long)at[2 * b + 1] * n)[c];",
        "const int *p = x + at[i] * 16; for (int c = 0; c < 16; c++) y[i * 16 + c] = p[c];",
    ],
)
def test_rows_that_data_chooses_are_read_in_bursts(body):
    result = _tiled(body)
    assert result.remarks("chosen-rows") and not result.remarks("burst", applied=False)
    if "+ row" in body:
        result.matches({"n": 37}, {"n": 0}, grid=6)


def test_rows_that_data_chooses_are_updated_in_bursts():
    result = _tiled(f"{_EACH} y[row * n + c] += x[b * n + c];")
    assert result.remarks("chosen-rows") and not result.lint()
    at, x = np.int32([4, 0, 6, 1, 3]), np.arange(5 * 21, dtype=np.int32)
    given = {"at": at, "x": x, "y": np.ones(7 * 21, np.int32), "n": 21}
    expected = np.ones((7, 21), np.int32)
    expected[at] += x.reshape(5, 21)
    assert result.design.simulate(given, grid=5)["y"].tolist() == expected.ravel().tolist()


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = x[at[i]];",
        f"{_EACH} if (row >= 0) y[b * n + c] = x[row * n + c];",
        f"{_EACH} y[b * n + c] = x[row * c];",
        "int b = blockIdx.x, row = y[b]; y[n + i] = x[row * 16 + t];",
    ],
)
def test_other_gathers_stay_in_place(body):
    assert not _tiled(body).remarks("chosen-rows")
