"""What an access touches, as tiles and windows both need to know it.

Only what is certainly touched may decide what is fetched, since the rest may not exist. An access
under a test on data can use the fetched elements if they hold all that it may touch.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from fcuda_py.analyses.memory.accesses import Access
from fcuda_py.analyses.symbolic.sets import Points, covers


@dataclass(frozen=True)
class Footprint:
    """The coordinates that an access touches. Unless it is `exact`, it may touch fewer."""

    access: Access
    points: Points
    exact: bool


_F = TypeVar("_F", bound=Footprint)


def certain(footprints: Iterable[Footprint]) -> list[Points]:
    """The sets that are touched for certain."""
    return [footprint.points for footprint in footprints if footprint.exact]


def uncovered(footprints: Iterable[_F], parts: Sequence[Points]) -> list[_F]:
    """The inexact footprints that may reach beyond `parts`."""
    return [f for f in footprints if not f.exact and not covers(parts, f.points)]
