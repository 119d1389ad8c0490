"""The modulus and remainder of an index."""

import pytest

from fcuda_py.analyses.memory.alignment import alignment_of


@pytest.mark.parametrize(
    ("index", "modulus", "by_16"),
    [("64 * n + 16 * t + 3", 16, 3), ("32 * t - 1", 32, 15), ("8 * n * t", 8, None), ("21", 0, 5)],
)
def test_the_remainder_is_known_if_all_terms_are_multiples(accesses_to, index, modulus, by_16):
    (load,), sets = accesses_to("x", f"y[i] = x[{index}];")
    alignment = alignment_of(sets.algebra.polynomial(load.index[0]))
    assert (alignment.modulus, alignment.modulo(16)) == (modulus, by_16)
