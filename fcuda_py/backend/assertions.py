"""The design's own check of its contract, which runs in anyone's C simulation.

A top function is not told how long its buffers are, so it goes by what the launch surely touches.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from fcuda_py.backend.expressions import ExpressionPrinter, string_literal
from fcuda_py.backend.names import Names
from fcuda_py.backend.wrapping import WIDTH, wrap
from fcuda_py.ir.build import all_of, binary, cast, const
from fcuda_py.ir.contract import Contract, Range
from fcuda_py.ir.effects import uses
from fcuda_py.ir.expressions import BLOCK_DIM, GRID_DIM, Array, Const, Expr, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import substitute
from fcuda_py.ir.types import F64, I64, Scalar

_APART = """\
#ifndef __SYNTHESIS__
// Whether two buffers lie apart, of which the launch touches at least so many bytes.
static inline bool fcuda_apart(const volatile void *a, long long a_bytes,
                               const volatile void *b, long long b_bytes)
{
    const long long gap = (long long)((size_t)b - (size_t)a);
    return !a || !b || (gap > 0 && gap >= a_bytes) || (gap < 0 && -gap >= b_bytes);
}
#endif"""


class Assertions:
    """The checks of a design's contract that open its top function in simulation."""

    def __init__(self, kernel: Kernel, contract: Contract) -> None:
        self._kernel, self._contract = kernel, contract
        ports = {port.source: port.parameter for port in kernel.ports}
        self._sizes: dict[Var, Expr] = {
            size: port
            for size in GRID_DIM + BLOCK_DIM
            if isinstance(port := ports.get(size.name), Var)
        }
        self._arrays = kernel.buffers
        paired = (name for pair in contract.overlaps for name in (pair.first, pair.second))
        self._spans = {name: self._span(name) for name in paired}

    @property
    def expressions(self) -> list[Expr]:
        """Those that may call a helper."""
        return list(self._spans.values())

    @property
    def helpers(self) -> list[str]:
        return [_APART] if self._contract.overlaps else []

    def lines(self, names: Names) -> list[str]:
        show = ExpressionPrinter(names)
        lines = [
            line
            for condition, message in (*self._of_sizes(), *self._of_ranges())
            if not isinstance(condition, Const)
            for line in _assertion(show(condition), message)
        ]
        lines += self._of_buffers(names, show)
        return ["#ifndef __SYNTHESIS__", *lines, "#endif"] if lines else []

    def _product(self, sizes: tuple[Var, ...], type: Scalar) -> Expr:
        """A size that has no port is built in, or makes no difference."""
        built_in = dict(zip(BLOCK_DIM, self._contract.block or (), strict=False))
        factors = (cast(self._sizes.get(s, const(built_in.get(s, 1))), type) for s in sizes)
        others = [factor for factor in factors if factor != const(1, type)]
        return reduce(lambda a, b: binary("*", a, b), others) if others else const(1, type)

    def _of_sizes(self) -> Iterator[tuple[Expr, str]]:
        contract = self._contract
        limits: list[tuple[tuple[Var, ...], int | None, str]] = [
            (BLOCK_DIM, contract.max_block_threads, "threads in a block"),
            ((GRID_DIM[0], BLOCK_DIM[0]), contract.max_threads_x, "threads along x"),
            (GRID_DIM, contract.max_blocks, "blocks"),
            (GRID_DIM + BLOCK_DIM, contract.max_threads, "threads"),
        ]
        if contract.max_blocks_x < contract.max_threads_x:
            limits.append(((GRID_DIM[0],), contract.max_blocks_x, "blocks along x"))
        for sizes, most, what in limits:
            if most is not None:
                type = F64 if len(sizes) > len(GRID_DIM) else I64  # which cannot overflow
                yield (
                    binary("<=", self._product(sizes, type), const(most, type)),
                    f"too many {what}",
                )

    def _of_ranges(self) -> Iterator[tuple[Expr, str]]:
        for promised, promise in zip(self._contract.ranges, self._kernel.promises, strict=True):
            value = self._sizes.get(promise.variable, promise.variable)
            yield _is_within(value, promised), f"{promised.name} must be {promised}"

    def _span(self, name: str) -> Expr:
        """The bytes that the launch surely touches."""
        array, length = self._arrays[name], self._kernel.least_lengths.get(name)
        given = {*self._sizes, *(symbol for port in self._kernel.ports for symbol in port.symbols)}
        if array.size or length is None or not uses(length) <= given:
            return const(array.size * array.type.bytes, I64)
        sizes = {size: cast(port, size.type) for size, port in self._sizes.items()}
        return binary("*", substitute(length, sizes), array.type.bytes)

    def _of_buffers(self, names: Names, show: ExpressionPrinter) -> Iterator[str]:
        spans = {name: show.assigned(span) for name, span in self._spans.items()}
        for name, span in self._spans.items():
            if not isinstance(span, Const):
                variable = names.fresh(f"{names[self._arrays[name]]}_span")
                yield from wrap(f"    const long long {variable} = {spans[name]};")
                spans[name] = variable
        plain, of_wide_ports = list[str](), list[str]()
        for pair in self._contract.overlaps:
            arrays = [self._arrays[name] for name in (pair.first, pair.second)]
            a, b = (_pointer(array, names) for array in arrays)
            test = f"fcuda_apart({a}, {spans[pair.first]}, {b}, {spans[pair.second]})"
            needed = "apart"
            if pair.allowed == "equal":
                test, needed = f"(const void *){a} == {b} || {test}", "the same or apart"
            lines = of_wide_ports if any(array.word for array in arrays) else plain
            lines += _assertion(test, f"{pair.first} and {pair.second} must be {needed}")
        for buffer in self._contract.buffers:
            array = self._arrays[buffer.name]
            if buffer.alignment > array.type.bytes:
                test = f"(size_t){_pointer(array, names)} % {buffer.alignment} == 0"
                message = f"{buffer.name} must start at a multiple of {buffer.alignment} bytes"
                (of_wide_ports if array.word else plain).extend(_assertion(test, message))
        yield from plain
        if of_wide_ports:  # AMD's own `burst_maxi` does not tell its pointer
            yield from ("#ifdef FCUDA_PORT_ADDRESS", *of_wide_ports, "#endif")


def _pointer(array: Array, names: Names) -> str:
    return f"fcuda_address({names[array]})" if array.word else names[array]


def _is_within(variable: Expr, promised: Range) -> Expr:
    value = variable if variable.type.bits >= 32 else cast(variable, I64)
    tests = [binary(">=", value, promised.low)] if promised.low > variable.type.min else []
    tests.append(binary("<=", value, promised.high))
    if promised.power_of_two:
        tests.append(binary("==", binary("&", value, binary("-", value, 1)), 0))
    return all_of(tests)


def _assertion(test: str, message: str) -> list[str]:
    head = f"    assert(({test}) &&" if " || " in test else f"    assert({test} &&"
    tail = f"{string_literal(f'contract: {message}')});"
    if len(head) + len(tail) < WIDTH:
        return [f"{head} {tail}"]
    return [*wrap(head), f"            {tail}"]
