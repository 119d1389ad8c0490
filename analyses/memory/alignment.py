"""What is known of an index modulo a constant, whatever the values in it?

    64 * row + 16 * block + 3   =   16 * k + 3  for some k

That tells where a row starts in a word of a port, and which banks an access can reach. It is
Halide's `ModulusRemainder`, read off a polynomial. Modulo a power of two it survives wrapping.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from fcuda_py.analyses.symbolic.polynomials import ONE, Polynomial, constant_of, terms


class Alignment(NamedTuple):
    """The values `modulus * k + remainder`, for any integer k. A constant has the modulus 0."""

    modulus: int
    remainder: int

    def modulo(self, unit: int) -> int | None:
        """The remainder by `unit`, if all the values have the same."""
        return self.remainder % unit if self.modulus % unit == 0 else None

    def known_modulus(self, unit: int) -> int:
        """The largest divisor of `unit` by which all the values have the same remainder."""
        return math.gcd(self.modulus, unit)


def alignment_of(index: Polynomial) -> Alignment:
    """The alignment of a polynomial whose atoms may be any integers."""
    modulus = math.gcd(*(factor for factor, monomial in terms(index) if monomial != ONE))
    return Alignment(modulus, constant_of(index))
