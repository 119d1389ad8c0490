"""The address analysis against brute force: run every thread of a block, and compare the sets."""

import itertools

import islpy as isl
from hypothesis import given, settings
from hypothesis import strategies as st

from fcuda_py.analyses.accesses import Context
from fcuda_py.analyses.polyhedra import Polyhedra, Unknown
from fcuda_py.analyses.ranges import Ranges
from fcuda_py.analyses.scanning import scan
from fcuda_py.ir.build import binary, cast, const, refold, select
from fcuda_py.ir.expressions import COMPARISONS, THREAD_IDX, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import rewrite_expression
from fcuda_py.ir.statements import Assign, For, If, Print
from fcuda_py.ir.types import I32, I64, U32

BLOCK = (7, 3, 1)
KERNEL = Kernel("k", (), (), BLOCK)
N = Var("n", I32)
SEEDED = settings(max_examples=250, deadline=None, derandomize=True)


def grow(inner):
    small = st.integers(1, 5)
    return st.one_of(
        st.builds(binary, st.sampled_from(["+", "-", "min", "max"]), inner, inner),
        st.builds(binary, st.sampled_from(["*", "/", "%", ">>", "<<", "&"]), inner, small),
        st.builds(select, st.builds(binary, st.just("<"), inner, inner), inner, inner),
    )


leaves = st.sampled_from([cast(THREAD_IDX[0], I32), cast(THREAD_IDX[1], I32), N])
indices = st.recursive(leaves | st.integers(-6, 6).map(const), grow, max_leaves=5)
guards = st.builds(
    lambda op, a, b, type: binary(op, cast(a, type), cast(b, type)),
    *(st.sampled_from(COMPARISONS), indices, indices, st.sampled_from([I32, U32])),
)


def evaluate(expr, values):
    def fold(node):
        return const(values[node], node.type) if isinstance(node, Var) else refold(node)

    return rewrite_expression(expr, fold).value


def threads(n):
    for x, y in itertools.product(range(BLOCK[0]), range(BLOCK[1])):
        yield {THREAD_IDX[0]: x, THREAD_IDX[1]: y, N: n}


def members(points, space, n):
    for position, name in enumerate(points.get_var_names(isl.dim_type.param)):
        value = evaluate(space.algebra.expression(space.parameters[name], I64), {N: n})
        points = points.fix_val(isl.dim_type.param, position, isl.Val(str(value)))
    found = set()
    points.foreach_point(lambda p: found.add(p.get_coordinate_val(isl.dim_type.set, 0).to_python()))
    return found


def visited(body, values):
    for stmt in body:
        match stmt:
            case Assign(target, value):
                values[target] = evaluate(value, values)
            case If(condition, then, otherwise):
                yield from visited(then if evaluate(condition, values) else otherwise, values)
            case Print(_, (first, count)):
                start = evaluate(first, values)
                yield from range(start, start + evaluate(count, values))
            case For():
                raise AssertionError("a set of one dimension has no rows")


@SEEDED
@given(indices, guards, st.integers(-4, 12))
def test_a_footprint_holds_what_the_threads_touch_and_no_more_if_exact(index, guard, n):
    space = Polyhedra(KERNEL)
    touched = {evaluate(index, v) for v in threads(n) if evaluate(guard, v)}
    try:
        points, exact = space.image(Context((guard,)), [space.algebra.polynomial(index)])
        found = members(points, space, n)
        assert found == touched if exact else found >= touched
        code = scan(space, points, lambda first, count: (Print("", (first[0], count)),))
    except Unknown:
        return
    assert list(visited(code, {N: n})) == sorted(found)


@SEEDED
@given(indices, st.sampled_from([I32, U32]), st.sampled_from([-(2**31), -3, 0, 9, 2**31 - 1]))
def test_a_range_holds_every_value(index, type, n):
    low, high = Ranges(KERNEL).of(cast(index, type))
    assert all(low <= evaluate(cast(index, type), values) <= high for values in threads(n))
