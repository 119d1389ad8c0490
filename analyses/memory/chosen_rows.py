"""Does data choose only where an access's rows start?

    table[tokens[y] * width + x]   =   table[start * width + x], with start = tokens[y] in row y

Such an access is regular within each row. It is restated as one with a uniform `start` and a
made-up pitch for `y`, which the analysis of tiles takes like any other.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from fcuda_py.analyses.memory.accesses import Access
from fcuda_py.analyses.memory.delinearise import linear_index
from fcuda_py.analyses.scalars.closed_forms import walk_known
from fcuda_py.analyses.scalars.liveness import exposed
from fcuda_py.analyses.symbolic.polynomials import Algebra
from fcuda_py.ir.build import cast
from fcuda_py.ir.effects import ALIASED, effects_of, own_writes, reads_memory, uses, variables_among
from fcuda_py.ir.expressions import Expr, Load, Select, Space, Symbol, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rewrite_expression, subexpressions, substitute, walk
from fcuda_py.ir.statements import Assign, Declare, For, Threads
from fcuda_py.ir.types import I32

_MOST_ASSIGNMENTS = 4  # that are looked through


@dataclass(frozen=True, eq=False)
class RowChoice:
    """An element that chooses a row, and the variables that stand for it in an index."""

    element: Load  # in closed form
    start: Var  # its value
    pitches: Mapping[Var, Expr]  # one for each coordinate that moves `element`


class ChosenRows:
    """Restates the accesses of one kernel."""

    def __init__(self, kernel: Kernel, algebra: Algebra) -> None:
        self._algebra, self._loops = algebra, find(kernel.body, For)
        self._changing = effects_of(kernel.body).writes | {loop.counter for loop in self._loops}
        setting = (stmt for stmt in walk(kernel.body) if not isinstance(stmt, Declare))
        writes = Counter(symbol for stmt in setting for symbol in own_writes(stmt))
        inside = {id(stmt) for stmt in find(find(kernel.body, Threads), Assign)}
        self._values = {
            stmt.target: known.close(stmt.value)
            for stmt, known in walk_known(kernel.body)
            if isinstance(stmt, Assign) and id(stmt) in inside and writes[stmt.target] == 1
        }
        self._choices: dict[Load, RowChoice | None] = {}

    def restated(self, access: Access) -> tuple[Access, RowChoice] | None:
        """The access with a regular index, and what that stands for, if one element chooses."""
        if not (index := self._with_its_loads(access)):
            return None
        nodes = list(subexpressions(index))
        elements = {node for node in nodes if isinstance(node, Load)}
        is_lazy = any(isinstance(node, Select) and reads_memory(node) for node in nodes)
        if len(elements) != 1 or is_lazy or not (choice := self._choice(*elements)):
            return None
        index = rewrite_expression(index, lambda e: choice.start if e == choice.element else e)
        if not (linear := linear_index(index, self._algebra)):
            return None
        moving = (part for pair in linear.strides.items() for part in pair)
        if any(choice.start in self._algebra.inputs(part) for part in moving):
            return None
        index = index if index.type.bits >= 32 else cast(index, I32)
        for pitch, coordinate in choice.pitches.items():
            index = index + cast(coordinate, index.type) * cast(pitch, index.type)
        return replace(access, index=(index,)), choice

    def _with_its_loads(self, access: Access) -> Expr | None:
        """The index with values in place of its variables, if all would be the same if made now."""
        (index,) = access.index
        replaced: set[Symbol] = set()
        inputs: set[Symbol] = set()
        for _ in range(_MOST_ASSIGNMENTS):
            values = {v: self._values[v] for v in variables_among(uses(index)) if v in self._values}
            replaced |= values.keys()
            inputs = inputs.union(*map(uses, values.values()))
            index = substitute(index, values)
        if not reads_memory(index):
            return None
        around = (o for o in self._loops if any(stmt is access.stmt for stmt in walk(o.body)))
        current = {loop.counter for loop in around if replaced.isdisjoint(exposed(loop))}
        stale = (inputs | {s for s in uses(index) if not isinstance(s, Var)}) & self._changing
        return index if stale <= replaced | current else None

    def _choice(self, element: Load) -> RowChoice | None:
        """The element as one that may choose a row, if its own index is regular."""
        if element not in self._choices:
            array, algebra = element.array, self._algebra
            is_plain = array.space is Space.GLOBAL and not array.volatile
            linear = linear_index(element.index[0], algebra) if is_plain else None
            self._choices[element] = None
            if linear and linear.strides and ALIASED not in uses(element):
                pitches = {Var("pitch", I32): algebra.meaning(atom) for atom in linear.strides}
                self._choices[element] = RowChoice(element, Var("start", element.type), pitches)
        return self._choices[element]
