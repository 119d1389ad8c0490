"""Runs the IR of a kernel of independent threads on integers, which is quicker than g++."""

from itertools import product

from fcuda_py.ir.build import const, refold
from fcuda_py.ir.expressions import (
    BLOCK_DIM,
    BLOCK_IDX,
    GRID_DIM,
    THREAD_IDX,
    Binary,
    Const,
    Load,
    Select,
    Var,
)
from fcuda_py.ir.rewrite import map_operands
from fcuda_py.ir.statements import Assign, Atomic, Declare, For, If, Store, Threads, While
from fcuda_py.ir.types import U32


def run(kernel, block, grid, **arguments):
    """The elements that a launch writes, or None if it fails a precondition."""
    machine = _Machine(kernel, arguments)
    machine.set(GRID_DIM + BLOCK_DIM, (*grid, *block))
    if kernel.virtual:
        machine.execute(kernel.virtual.setup)
        if not all(machine.value(test).value for test in kernel.preconditions):
            return None
        grid, block = [machine.value(count).value for count in kernel.virtual.grid], kernel.block
        machine.set(GRID_DIM + BLOCK_DIM, (*grid, *block))
    # Backwards, since the order of threads must not matter.
    for place in product(*(reversed(range(size)) for size in (*grid, *block))):
        machine.set(BLOCK_IDX + THREAD_IDX, place)
        machine.execute(kernel.body)
    return machine.memory


class _Machine:
    def __init__(self, kernel, arguments):
        given = (port for port in kernel.ports if port.source in arguments)
        self.values = {p.parameter: const(arguments[p.source], p.parameter.type) for p in given}
        self.memory = {}

    def set(self, builtins, numbers):
        self.values |= {v: const(number, U32) for v, number in zip(builtins, numbers, strict=True)}

    def value(self, expr):
        match expr:
            case Const():
                return expr
            case Var():
                return self.values[expr]
            case Load(array, (index,)):
                at = self.value(index).value
                return const(self.memory.get((array.name, at), 7 * at + 1), array.type)
            case Select(test, then, otherwise):
                return self.value(then if self.value(test).value else otherwise)
            case Binary("&&" | "||" as op, left, right):
                first = self.value(left)
                return first if first.value == (op == "||") else self.value(right)
        result = refold(map_operands(expr, self.value))
        assert isinstance(result, Const), f"no value for {result}"
        return result

    def execute(self, body):
        for stmt in body:
            match stmt:
                case Assign(target, value):
                    self.values[target] = self.value(value)
                case Store(array, (index,), value):
                    self.memory[array.name, self.value(index).value] = self.value(value).value
                case If(test, then, otherwise):
                    self.execute(then if self.value(test).value else otherwise)
                case For(counter, start, stop, step):
                    for number in range(*(self.value(e).value for e in (start, stop, step))):
                        self.values[counter] = const(number, counter.type)
                        self.execute(stmt.body)
                case While(test):
                    while self.value(test).value:
                        self.execute(stmt.body)
                case Threads() | Atomic():
                    self.execute(stmt.body)
                case _:
                    assert isinstance(stmt, Declare)
