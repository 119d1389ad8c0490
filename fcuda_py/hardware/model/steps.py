"""The steps of a design's controller: what it starts, and then waits for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from fcuda_py.hardware.model.circuit import Circuit, Loop
from fcuda_py.hardware.model.elaborate import Target
from fcuda_py.hardware.model.scheduling import Scheduled
from fcuda_py.ir.directives import Schedule, Storage
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.hls_design import Callee
from fcuda_py.ir.statements import Body, Copy, If, Scope, Stmt


@dataclass(frozen=True, eq=False)
class Straight:
    """Code with no rolled loop in it, as one circuit."""

    body: Body
    circuit: Circuit


@dataclass(frozen=True, eq=False)
class Pipeline:
    nest: tuple[Loop, ...]  # flattened into one, outermost first
    circuit: Circuit
    asked: Schedule


@dataclass(frozen=True, eq=False)
class Memcpy:
    copy: Copy
    port_bits: int

    @property
    def off_chip(self) -> tuple[Array, ...]:
        return tuple(a for a in (self.copy.source, self.copy.target) if a.space is Space.GLOBAL)


@dataclass(frozen=True, eq=False)
class Repeat:
    """A loop whose iterations do not overlap, unless its body is a dataflow region."""

    loop: Loop
    inside: Sequence


@dataclass(frozen=True, eq=False)
class Branch:
    choice: If
    then: Sequence
    otherwise: Sequence


@dataclass(frozen=True, eq=False)
class Block:
    """A scope, which is a call if it has a `callee`."""

    scope: Scope
    inside: Sequence
    callee: Callee | None


Step: TypeAlias = Straight | Pipeline | Memcpy | Repeat | Branch | Block


@dataclass(frozen=True, eq=False)
class Sequence:
    """Steps of one stage run side by side. In dataflow, all do."""

    steps: tuple[Step, ...]
    stages: tuple[int, ...]
    dataflow: bool = False


@dataclass(frozen=True)
class ScheduledDesign:
    """A design as Vitis would build it: its steps, and the timing of their circuits."""

    target: Target
    top: Sequence
    scheduled: Mapping[Circuit, Scheduled]
    storage: Mapping[Array, Storage]  # with the partitions that Vitis adds by itself
    # Each pipeline or `unroll` that is asked for in vain, and the statement in its way.
    defeated: tuple[tuple[Stmt, Stmt], ...]


def statements(step: Step) -> Body:
    """The code that the step stands for."""
    match step:
        case Straight(body):
            return body
        case Pipeline(nest):
            return nest[:1]
        case Memcpy(stmt) | Repeat(stmt) | Branch(stmt) | Block(stmt):
            return (stmt,)


def sequences(step: Step) -> tuple[Sequence, ...]:
    """The sequences directly inside the step."""
    match step:
        case Repeat() | Block():
            return (step.inside,)
        case Branch():
            return step.then, step.otherwise
        case Straight() | Pipeline() | Memcpy():
            return ()


def all_steps(sequence: Sequence) -> Iterator[Step]:
    """Every step at any depth, in the order of the text."""
    for step in sequence.steps:
        yield step
        for inner in sequences(step):
            yield from all_steps(inner)


def dataflow_regions(top: Sequence) -> list[Sequence]:
    inner = [sequence for step in all_steps(top) for sequence in sequences(step)]
    return [sequence for sequence in (top, *inner) if sequence.dataflow]
