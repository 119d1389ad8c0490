"""How long must a buffer be, at the least, for a launch?

The answer is a formula in the launch's sizes and scalars. It names the element that the last thread
of the last iteration surely touches, where each guard only bounds one coordinate:

    if (row < h && col < w) y[row * w + col]
      =>   (min(h, rows) - 1) * w + min(w, columns), if neither is 0
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce

from fcuda_py.analyses.memory.accesses import Access, Span, find_accesses
from fcuda_py.analyses.scalars.closed_forms import Definitions, size
from fcuda_py.analyses.scalars.ranges import Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra, Polynomial, as_number
from fcuda_py.ir.build import all_of, binary, cast, const, select
from fcuda_py.ir.effects import effects_of, may_fault
from fcuda_py.ir.expressions import (
    BLOCK_DIM,
    BLOCK_IDX,
    GRID_DIM,
    THREAD_IDX,
    Array,
    Binary,
    BinaryOp,
    Expr,
    Space,
    Var,
)
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, substitute
from fcuda_py.ir.statements import For
from fcuda_py.ir.types import I32, I64, U32, U64

_MIRRORED: dict[BinaryOp, BinaryOp] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}
_MOST_ACCESSES = 4  # that are tried for each buffer
_LONGEST_FORMULA = 100  # nodes


def least_lengths(kernel: Kernel) -> dict[Array, Expr]:
    """For each buffer that has one, its least length in elements, as an int64."""
    accesses: defaultdict[Array, list[Access]] = defaultdict(list)
    for access in find_accesses(kernel.body, Definitions()):
        if access.array.space is Space.GLOBAL and access.context.certain:
            accesses[access.array].append(access)
    finder, lengths = _LengthFinder(kernel), {}
    for array, own in accesses.items():
        tries = (
            finder.length(a, joined) for a in own[::-1][:_MOST_ACCESSES] for joined in (True, False)
        )
        if length := next(filter(None, tries), None):
            lengths[array] = length
    return lengths


@dataclass
class _Bounds:
    """A coordinate takes every value that is at or above all `lows`, and below all `stops`."""

    lows: list[Expr]
    stops: list[Expr]


_Coordinates = dict[Polynomial, _Bounds]
_Renaming = dict[Var, Expr]


class _LengthFinder:
    def __init__(self, kernel: Kernel) -> None:
        self._flat = [Var("flat", I32) for _ in THREAD_IDX]  # the thread's place in the grid
        counters = [loop.counter for loop in find(kernel.body, For)]
        varying = {*THREAD_IDX, *BLOCK_IDX, *self._flat, *counters, *effects_of(kernel.body).writes}
        self._algebra = Algebra(Ranges(kernel), frozenset(varying))
        self._block: list[Expr] = [const(n, U32) for n in kernel.block or ()] or [*BLOCK_DIM]

    def length(self, access: Access, joined: bool) -> Expr | None:
        """The length that one access needs. `joined` makes one coordinate of block and thread."""
        renamed: dict[Var, Expr] = {}
        stops: dict[Var, Expr] = {}
        for axis, threads in enumerate(self._block):
            blocks = cast(GRID_DIM[axis], I64)
            if joined and threads != const(1, U32):
                first = BLOCK_IDX[axis] * threads
                renamed[THREAD_IDX[axis]] = cast(self._flat[axis], U32) - first
                stops[self._flat[axis]] = blocks * cast(threads, I64)
            else:
                stops |= {THREAD_IDX[axis]: cast(threads, I64), BLOCK_IDX[axis]: blocks}
        zero = const(0, I64)
        bounds = {self._atom(v): _Bounds([zero], [stop]) for v, stop in stops.items()}
        if not all(self._add_loop(span, renamed, bounds) for span in access.context.spans):
            return None
        tests = []
        for guard in access.context.guards:
            if self._is_given(guard):
                tests.append(guard)
            elif not self._add_guard(guard, renamed, bounds):
                return None
        return self._formula(access.index[0], renamed, bounds, tests)

    def _atom(self, variable: Var) -> Polynomial:
        return self._algebra.polynomial(variable)

    def _is_given(self, expr: Expr) -> bool:
        return self._algebra.is_uniform(expr) and not may_fault(expr)

    def _add_loop(self, span: Span, renamed: _Renaming, bounds: _Coordinates) -> bool:
        """Note the counter's bounds, if it leaves no gaps: alone, or striding with the threads."""
        algebra = self._algebra
        start = algebra.polynomial(substitute(span.start, renamed))
        step = algebra.polynomial(span.step)
        if as_number(step) == 1 and self._is_given(span.start) and span.start.type != U64:
            low = cast(span.start, I64)
        elif start in bounds and self._is_width(step, bounds[start]):
            low = bounds.pop(start).lows[0]
        else:
            return False
        bounds[self._atom(span.counter)] = _Bounds([low], [cast(span.stop, I64)])
        return self._is_given(span.stop)

    def _is_width(self, step: Polynomial, bounds: _Bounds) -> bool:
        is_from_zero = bounds.lows == [const(0, I64)]
        return is_from_zero and bool(step == self._algebra.polynomial(bounds.stops[0]))

    def _add_guard(self, guard: Expr, renamed: _Renaming, bounds: _Coordinates) -> bool:
        """Note the bound that the guard puts on one coordinate, if that is all that it does."""
        if not (isinstance(guard, Binary) and guard.op in _MIRRORED and guard.left.type.is_integer):
            return False
        op, moving, limit = guard.op, guard.left, guard.right
        if self._is_given(moving):
            op, moving, limit = _MIRRORED[op], limit, moving
        algebra = self._algebra
        if algebra.value(moving) != algebra.polynomial(moving):  # it may wrap
            return False
        parts = algebra.split(algebra.polynomial(substitute(moving, renamed)))
        if not (parts and self._is_given(limit) and list(map(as_number, parts[1].values())) == [1]):
            return False
        shift, (atom,) = as_number(parts[0]), parts[1]
        if shift is None or atom not in bounds:
            return False
        if op in ("<", "<=", "=="):
            bounds[atom].stops.append(_plus(_clamped(limit), int(op != "<") - shift))
        if op in (">", ">=", "=="):
            bounds[atom].lows.append(_plus(_clamped(limit), int(op == ">") - shift))
        return True

    def _formula(
        self, index: Expr, renamed: _Renaming, bounds: _Coordinates, tests: list[Expr]
    ) -> Expr | None:
        """The length that an access needs, if its index is linear in bounded coordinates."""
        algebra = self._algebra
        parts = algebra.split(algebra.polynomial(substitute(index, renamed)))
        if not parts or not parts[1].keys() <= bounds.keys():
            return None
        base, steps = parts
        length = algebra.expression(base + 1 - sum(steps.values()), I64)
        for atom, own in bounds.items():
            stop = reduce(lambda a, b: binary("min", a, b), own.stops)
            if atom in steps:
                length = algebra.expression(steps[atom], I64) * stop + length
            tests += [binary("<", low, stop) for low in own.lows for stop in own.stops]
        if index.type.bits < 64 and not algebra.is_exact(index):
            length = cast(cast(length, I32), I64)  # it wraps on the way
        doubts = [test for test in dict.fromkeys(tests) if algebra.ranges.of(test).low == 0]
        length = select(all_of(doubts), length, const(0, I64))
        return length if self._is_given(length) and size(length) <= _LONGEST_FORMULA else None


def _clamped(limit: Expr) -> Expr:
    """As an int64 with room to add to. No coordinate comes near the ends."""
    if limit.type.bits == 64:
        limit = binary("min", limit, U32.max)
    return cast(binary("max", limit, I32.min) if limit.type == I64 else limit, I64)


def _plus(value: Expr, count: int) -> Expr:
    return binary("+" if count >= 0 else "-", value, abs(count))
