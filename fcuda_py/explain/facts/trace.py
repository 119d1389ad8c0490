"""One block's way through its regions and barriers, with the values that uniform code computes.

Closed forms do the arithmetic: once the arguments are constants, so is whatever follows from them.
Memory is not simulated. A branch on what was loaded takes both arms, and only the first iterations
of a loop are followed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.explain.example import Example
from fcuda_py.ir.build import binary, cast, const, int_value
from fcuda_py.ir.expressions import BLOCK_DIM, BLOCK_IDX, GRID_DIM, Dim3, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.statements import Assign, Barrier, Body, For, If, Stmt, Threads, While
from fcuda_py.ir.types import U32

_MOST_ITERATIONS = 16  # of an outermost loop
_INNER_ITERATIONS = 3
_MOST_VISITS = 400


@dataclass(frozen=True)
class Visit:
    stmt: Threads | Barrier
    known: Definitions  # before it runs
    counters: tuple[Var, ...]  # of the loops around it
    certain: bool  # False if data decides whether the block comes here


def trace(kernel: Kernel, example: Example, block: Dim3 = (0, 0, 0)) -> list[Visit | None]:
    """None stands for iterations that were left out."""
    known = _at_launch(kernel, example)
    for index, value in zip(BLOCK_IDX, block, strict=True):
        known.step(Assign(index, const(value, U32)))
    for count, _ in kernel.merging.present.values() if kernel.merging else ():
        known.step(count)
    return list(islice(_run(kernel.body, known, (), certain=True), _MOST_VISITS))


def grid_of(kernel: Kernel, example: Example) -> list[int]:
    """It is smaller than the launch's where blocks are merged."""
    return [int_value(_at_launch(kernel, example).close(size)) or 1 for size in kernel.grid]


def _at_launch(kernel: Kernel, example: Example) -> Definitions:
    formulas: dict[Var, Expr] = dict(example.values)
    for port in kernel.ports:
        if isinstance(port.parameter, Var) and port.source in example.settings:
            formulas[port.parameter] = cast(example.settings[port.source][0], port.parameter.type)
    known = Definitions(formulas=formulas)
    if kernel.virtual:
        for assign in kernel.virtual.setup:
            known.step(assign)
        sizes = [*map(known.close, kernel.virtual.grid), *map(const, kernel.block or ())]
        formulas |= {v: cast(n, U32) for v, n in zip(GRID_DIM + BLOCK_DIM, sizes, strict=True)}
    return known


def _run(
    body: Body, known: Definitions, loops: tuple[Stmt, ...], certain: bool
) -> Iterator[Visit | None]:
    for stmt in body:
        match stmt:
            case Threads() | Barrier():
                counters = tuple(loop.counter for loop in loops if isinstance(loop, For))
                yield Visit(stmt, known.copy(), counters, certain)
                known.step(stmt)
            case If(condition, then, otherwise):
                if (holds := int_value(known.close(condition))) is not None:
                    yield from _run(then if holds else otherwise, known, loops, certain)
                    continue
                for arm in (then, otherwise):
                    yield from _run(arm, known.copy(), loops, certain=False)
                known.step(stmt)
            case For() | While():
                yield from _loop(stmt, known, loops, certain)
            case _:
                known.step(stmt)


def _loop(
    loop: For | While, known: Definitions, around: tuple[Stmt, ...], certain: bool
) -> Iterator[Visit | None]:
    for iteration in range(_INNER_ITERATIONS if around else _MOST_ITERATIONS):
        if isinstance(loop, For):
            travelled = loop.step * iteration
            known.step(Assign(loop.counter, loop.start + travelled))
        test = binary("<", loop.counter, loop.stop) if isinstance(loop, For) else loop.condition
        if (holds := int_value(known.close(test))) == 0:
            return
        if not holds and iteration >= _INNER_ITERATIONS:
            break
        certain = certain and bool(holds)
        yield from _run(loop.body, known, (*around, loop), certain)
    known.step(loop)
    yield None
