"""Written tiles whose rows lie at a run-time pitch."""

from support import kernel, tiled

_PARAMETERS = "const int *x, int *y, int pitch"
_DOWN = "for (int r = 0; r < 4; r++) y[r * pitch + i] = 3 * y[r * pitch + i] + x[i];"


def _tiled(body, **options):
    return tiled(kernel(body, _PARAMETERS), block=16, options=options, lanes=4)


def test_a_thread_that_stays_in_its_row_needs_no_test():
    result = _tiled("for (int c = 0; c < 20; c++) y[i * pitch + c] += c;")
    assert result.remarks("burst") and not result.remarks("burst", applied=False)
    assert not result.remarks("precondition")


def test_the_pitch_is_tested_once_where_a_thread_walks_down():
    result = _tiled(_DOWN)
    assert result.remarks("precondition") and not result.remarks("burst", applied=False)
    result.matches({"pitch": 48}, {"pitch": 0}, {"pitch": 53})


def test_a_thread_whose_own_rows_overlap_takes_the_fallback():
    place = "y[i * 32 + r * pitch + c]"
    body = f"for (int r = 0; r < 3; r++) for (int c = 0; c < 4; c++) {place} = 2 * {place} + r;"
    _tiled(body).matches({"pitch": 3}, {"pitch": 4}, {"pitch": 0})


def test_without_a_fallback_the_accesses_stay_direct():
    for result in (_tiled(_DOWN, cores=2), _tiled("pitch *= blockIdx.x;" + _DOWN)):
        assert any("own rows may overlap" in why for why in result.remarks("burst", applied=False))
