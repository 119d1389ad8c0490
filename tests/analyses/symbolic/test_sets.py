"""The address analysis against brute force: run every thread of a block, and compare the sets.

Integers of every type wrap as they do on a GPU, and the parameters lie at the ends of their types.
"""

import itertools
import os

import islpy as isl
from hypothesis import given, settings
from hypothesis import strategies as st

from fcuda_py.analyses.memory.accesses import ControlContext, Span
from fcuda_py.analyses.scalars.ranges import Ranges, cannot_wrap
from fcuda_py.analyses.symbolic.codegen import scan
from fcuda_py.analyses.symbolic.sets import Polyhedra, bounded_effort
from fcuda_py.analyses.symbolic.substitution import cancelled, substituted
from fcuda_py.analyses.unknown import Unknown
from fcuda_py.ir.build import binary, cast, const, refold, select
from fcuda_py.ir.expressions import BLOCK_IDX, COMPARISONS, THREAD_IDX, Select, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_operands
from fcuda_py.ir.statements import Assign, For, If, Print, Threads
from fcuda_py.ir.types import I8, I16, I32, I64, U8, U16, U32, U64

BLOCK = (7, 3, 1)
KERNEL = Kernel("k", (), (), BLOCK)
X, Y, B = THREAD_IDX[0], THREAD_IDX[1], BLOCK_IDX[0]
PROMOTED = (I32, U32, I64, U64)
TYPES = (*PROMOTED, I8, U8, I16, U16)
PARAMETERS = {type: [Var(f"{name}_{type}", type) for name in "mn"] for type in TYPES}
EXAMPLES = int(os.environ.get("FCUDA_EXAMPLES", "0"))  # more, and new ones each time
SEARCH = settings(max_examples=EXAMPLES or 150, deadline=None, derandomize=not EXAMPLES)


def extremes(type):
    corners = st.sampled_from([0, 0, type.min, type.max, 1 << type.bits - 1, 1 << 31, 1 << 62])
    return st.builds(lambda corner, by: type.wrap(corner + by), corners, st.integers(-9, 9))


def converted(op):
    return lambda left, right, type: binary(op, cast(left, type), cast(right, type))


def numbers(type):
    """Expressions that are mostly of one type, as people write them."""
    usual = st.sampled_from([type] * 8 + list(PROMOTED))
    factors = st.sampled_from([1, 2, 3, 4, 5, 7, 8, 31, 1000, 1024, 48271, 2**31 - 1]).map(const)
    others = [p for own in PARAMETERS.values() for p in own[:1]]
    leaves = st.one_of(
        st.sampled_from([X, X, Y, binary("+", binary("*", B, BLOCK[0]), X)]),
        st.sampled_from(PARAMETERS[type] * 4 + others),
        st.integers(-6, 6).map(const) | extremes(type).map(lambda n: const(n, type)),
    )

    def grow(inner):
        def of(ops, right):
            return st.sampled_from(ops).flatmap(
                lambda o: st.builds(converted(o), inner, right, usual)
            )

        return st.one_of(
            of(["+", "-"], inner),
            of(["+", "-", "min", "max", "*"], inner),
            of(["*", "/", "%", "&"], factors),
            of([">>", "<<"], st.integers(1, 5).map(const)),
            st.builds(cast, inner, st.sampled_from(TYPES)),
            st.builds(
                lambda c, a, b: select(c, cast(a, type), cast(b, type)),
                of(["<"], inner),
                inner,
                inner,
            ),
        )

    return st.recursive(leaves, grow, max_leaves=4).map(lambda expr: cast(expr, type))


NUMBERS = {type: numbers(type) for type in PROMOTED}
indices = st.one_of(*NUMBERS.values())
guards = st.one_of(
    *(st.builds(binary, st.sampled_from(COMPARISONS), n, n) for n in NUMBERS.values())
)
launches = st.fixed_dictionaries(
    {p: extremes(type) for type, own in PARAMETERS.items() for p in own}
    | {B: st.sampled_from([0, 1, I32.max // BLOCK[0] - 1])}
)


class Overflow(Exception):
    """Of signed arithmetic: the kernel's need not be modelled, and ours must not happen."""


def evaluate(expr, values, strict=True):
    def fold(node):
        if isinstance(node, Var):
            return const(values[node], node.type)
        if isinstance(node, Select):
            return fold(node.then if fold(node.condition).value else node.otherwise)
        node = map_operands(node, fold)
        if strict and cannot_wrap(node) and Ranges(KERNEL).may_overflow(node):
            raise Overflow
        return refold(node)

    return fold(expr).value


def threads(launch):
    for x, y in itertools.product(range(BLOCK[0]), range(BLOCK[1])):
        yield launch | {X: x, Y: y}


def value_of(polynomial, algebra, values):
    """An atom may be worked out where the kernel would not, and overflow unseen."""
    atoms = {a: evaluate(algebra.meaning(a), values, False) for a in algebra.atoms(polynomial)}
    return int(polynomial.subs(atoms))


def members(points, sets, launch):
    for position, name in enumerate(points.get_var_names(isl.dim_type.param)):
        value = value_of(sets.parameters[name], sets.algebra, launch)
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


def check_footprint(sets, context, index, touched, launch):
    try:
        with bounded_effort():
            points, exact = sets.image(context, [sets.algebra.value(index)])
            if not exact and context.spans:
                return
            found = members(points, sets, launch)
            assert found == touched if exact else found >= touched
            code = scan(sets, points, lambda first, count: (Print("", (first[0], count)),))
    except Unknown:
        return
    assert list(visited(code, dict(launch))) == sorted(found)


@SEARCH
@given(st.just(X) | indices, guards, launches)
def test_a_footprint_holds_what_the_threads_touch_and_no_more_if_exact(index, guard, launch):
    try:
        places = [(evaluate(index, v), evaluate(guard, v)) for v in threads(launch)]
    except Overflow:
        return
    touched = {element for element, reached in places if reached}
    check_footprint(Polyhedra(KERNEL), ControlContext((guard,)), index, touched, launch)


@SEARCH
@given(st.sampled_from(PROMOTED), st.data(), st.sampled_from([1, 3]), launches)
def test_a_footprint_holds_the_rounds_of_a_loop(type, data, step, launch):
    span = Span(
        Var("k", type), data.draw(NUMBERS[type]), data.draw(NUMBERS[type]), const(step, type)
    )
    try:
        ends = [(evaluate(span.start, v), evaluate(span.stop, v)) for v in threads(launch)]
    except Overflow:
        return
    if all(start >= stop or stop < min(start + 50, type.max - step) for start, stop in ends):
        loop = For(span.counter, span.start, span.stop, span.step, ())
        sets = Polyhedra(Kernel("k", (), (Threads((loop,)),), BLOCK))
        touched = {k for start, stop in ends for k in range(start, stop, step)}
        check_footprint(sets, ControlContext(spans=(span,)), span.counter, touched, launch)


@SEARCH
@given(indices, launches)
def test_ranges_and_polynomials_agree_with_every_value(index, launch):
    algebra = Polyhedra(KERNEL).algebra
    for values in list(threads(launch))[::4]:
        low, high = algebra.ranges.of(index)
        assert low <= (found := evaluate(index, values, strict=False)) <= high
        assert (value_of(algebra.polynomial(index), algebra, values) - found) % 2**32 == 0
        try:
            evaluate(index, values)
        except Overflow:
            continue
        low, high = algebra.ranges.of_index(index)
        assert low <= found <= high
        assert value_of(algebra.value(index), algebra, values) == found


@SEARCH
@given(indices, launches)
def test_a_global_index_in_the_place_of_a_thread_changes_no_value(index, launch):
    algebra, whole = Polyhedra(KERNEL).algebra, Var("whole", I32)
    thread = {X: algebra.value(whole) - BLOCK[0] * algebra.value(B)}
    for values in list(threads(launch))[::4]:
        values[whole] = BLOCK[0] * values[B] + values[X]
        try:
            found = evaluate(index, values)
        except Overflow:
            continue
        assert evaluate(cancelled(index, thread, algebra), values) == found
        multiplied_out = substituted(index, thread, algebra)
        assert value_of(algebra.value(multiplied_out), algebra, values) == found
