"""Boxes around sets of points."""

from fcuda_py.analyses.symbolic.boxes import cornered_pieces, has_its_corners, hull
from fcuda_py.analyses.symbolic.sets import covers, shift, union, whole

BARS = [shift(whole((1, 3)), (1, 0)), shift(whole((3, 1)), (0, 1))]


def test_a_star_lacks_its_corners_but_each_bar_has_them():
    assert covers([hull(union(BARS), 2)], whole((3, 3)))
    assert not has_its_corners(union(BARS), 2)
    assert [has_its_corners(piece, 2) for piece in cornered_pieces(BARS, 2)] == [True, True]
