"""Which threads a work-item stands for.

Threads are numbered through a block and then through the grid. A work-item is one of them, or under
`--coarsen` several, whose statements are interleaved before their loops become a step.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from fcuda_py.ir.build import Code, binary, cast, ceiling, combine, const, loop
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import on_chip_arrays
from fcuda_py.ir.expressions import Expr, Space, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import add_dimensions, substitute_in
from fcuda_py.ir.statements import Assign, Body, Declare, If
from fcuda_py.ir.types import I32, U32, Scalar
from fcuda_py.transforms.common.iteration_space import delinearise, launch_axes
from fcuda_py.transforms.pipelines.coarsen_threads import merge_lanes


@dataclass(frozen=True)
class Lanes:
    """The threads in one work-item."""

    count: int = 1
    gapped: bool = False
    converge: bool = False


class WorkItems:
    """The launch's work-items: there are `count`, and `item` numbers the current one."""

    def __init__(self, kernel: Kernel, lanes: Lanes) -> None:
        self.item, self.count = Var("item", U32), Var("items", U32)
        self._lanes, self._loc = lanes, kernel.loc
        self._axes = launch_axes(kernel)

    def threads(self, type: Scalar) -> Expr:
        """How many threads of the launch differ."""
        return combine("*", const(1, type), *(cast(axis.stop, type) for axis in self._axes))

    def set_count(self) -> Assign:
        """The assignment that gives `count` its value."""
        return Assign(self.count, ceiling(self.threads(U32), self._lanes.count))

    def work_item(self, thread: Body, log: Log) -> Body:
        """The code of the work-item whose number is in `item`."""
        lanes = self._lanes.count
        if lanes == 1:
            return self._at_thread(thread, self.item)
        lane, number = Var("lane", I32), Var("thread", U32)
        own = cast(lane, U32)
        place = self.item * lanes + own
        if self._lanes.gapped:
            place = self.item + own * self.count
        private = (array for array in on_chip_arrays(thread) if array.space is Space.PRIVATE)
        rows = {array: replace(array, shape=(lanes, *array.shape)) for array in private}
        thread = self._at_thread(add_dimensions(thread, rows, (lane,)), number)
        body = Assign(number, place), If(binary("<", number, self.threads(U32)), thread)
        each = replace(loop(lane, 0, lanes, body, "lanes"), loc=self._loc)
        return *map(Declare, rows.values()), *merge_lanes(each, self._lanes.converge, log)

    def _at_thread(self, thread: Body, number: Expr) -> Body:
        """The code of the thread that has this number."""
        code, own = Code(), {axis.counter: replace(axis.counter) for axis in self._axes}
        coordinates = delinearise(number, [axis.stop for axis in self._axes], code)
        code += map(Assign, reversed(own.values()), reversed(coordinates))
        return *code, *substitute_in(thread, own)
