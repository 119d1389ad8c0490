"""Which on-chip arrays are live together."""

from fcuda_py.analyses.memory.interference import interference_graph
from fcuda_py.ir.build import const
from fcuda_py.ir.expressions import Array, Load, Space
from fcuda_py.ir.statements import Declare, Store
from fcuda_py.ir.types import I32


def test_only_overlapping_live_ranges_interfere():
    a, b, c = (Array(name, I32, (4,), Space.SHARED) for name in "abc")
    first = (const(0),)
    body = (
        *(Declare(a), Store(a, first, const(1))),
        *(Declare(b), Store(b, first, Load(a, first))),
        *(Declare(c), Store(c, first, Load(b, first))),
    )
    graph = interference_graph(body)
    assert [set(graph[array]) for array in (a, b, c)] == [{b}, {a, c}, {b}]
