"""The choices that the search knows: where it starts, and how it goes on from a plan.

Each is a generator, which yields nothing where it does not apply. It should tell that by a cheap
look at `problem.kernel`, since each plan that it yields is built.

A *seed* yields designs of one kind, from the fastest to the smallest, and the search takes the
first that fits. Each keeps `problem.start.specialisation`.

A *switch* yields variants of the usual tiled plan, before its blocks are merged. The search sizes
each of them on its own, so it suits a pass that changes what a tile is.

A *move* yields the neighbours of a candidate, the most promising first. The search goes on from one
that is faster.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias

from fcuda_py.pipeline.plan import Plan, TiledPlan
from fcuda_py.tuning.problem import Candidate, Problem

Seed: TypeAlias = Callable[[Problem], Iterable[Plan]]
Switch: TypeAlias = Callable[[Problem, TiledPlan], Iterable[TiledPlan]]
Move: TypeAlias = Callable[[Problem, Candidate], Iterable[Plan]]

SEEDS: tuple[Seed, ...] = ()
SWITCHES: tuple[Switch, ...] = ()
MOVES: tuple[Move, ...] = ()
