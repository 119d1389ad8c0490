"""What can be reached from some nodes of a graph, such as the inputs behind a variable?"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


def reachable(roots: Iterable[T], successors: Mapping[T, Iterable[T]]) -> set[T]:
    """The roots, and all that follows from them by any number of edges."""
    pending = list(found := set(roots))
    while pending:
        for node in successors.get(pending.pop(), ()):
            if node not in found:
                found.add(node)
                pending.append(node)
    return found
