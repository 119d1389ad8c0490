"""The control-flow graph of regions."""

from thread_code import names, thread_code

from fcuda_py.analyses.threads.region_graph import around_barrier, region_graph
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Store
from fcuda_py.transforms.regions.form_regions import form_regions


def test_a_barrier_in_a_loop_sees_the_back_edge_but_not_past_another_barrier():
    code = thread_code("""y[i] = 0;
    for (int k = 0; k < n; k++) { __syncthreads(); y[i] += k; __syncthreads(); count[i] = k; }""")
    graph = region_graph(form_regions(code).body)
    barrier = next(node for node in graph if node.kind == "barrier")
    before, after = (
        [n for n in side if n.kind == "compute"] for side in around_barrier(graph, barrier)
    )
    assert [node.parent for node in before] == [None, barrier.parent]
    assert [names(s.array for s in find([node.stmt], Store)) for node in after] == [{"y"}]
