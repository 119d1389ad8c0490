"""Make a fast copy of a region for launches in which an address turns out contiguous.

`(u + t) & mask`, `(u + t) % n` and `(u + t) / n` are not affine in the thread `t`. But if no
carry happens within the block, they are `(u & mask) + t`, `u % n + t` and `u / n`. Likewise
`(u + t) ^ gap` is `(u ^ gap) + t` if `gap` has no bit in which the block's threads differ. Whether
that is so is a test on uniform values, made once for the block:

    if (no carry) threads { fast } else threads { as it was }

Where `n` is promised to be a large enough power of two, no test is needed.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import filterfalse

from fcuda_py.analyses.memory.accesses import find_accesses
from fcuda_py.analyses.memory.alignment import alignment_of
from fcuda_py.analyses.memory.delinearise import linear_index
from fcuda_py.analyses.scalars.closed_forms import Definitions, rewrite_known, walk_known
from fcuda_py.analyses.scalars.ranges import Interval, Ranges
from fcuda_py.analyses.symbolic.polynomials import Algebra, Polynomial
from fcuda_py.analyses.threads.axes import block_sizes
from fcuda_py.analyses.threads.uniformity import private_symbols
from fcuda_py.ir.build import all_of, binary, cast, const, int_value
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import reads_memory
from fcuda_py.ir.expressions import FALSE, THREAD_IDX, TRUE, Binary, Const, Expr, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import map_expressions, rewrite_expression, subexpressions, substitute
from fcuda_py.ir.statements import Assign, Body, If, Stmt, Threads, While
from fcuda_py.transforms.common.split_webs import split_webs


def version_addresses(kernel: Kernel, log: Log) -> Kernel:
    """Give each region with such an address a copy in which it is linear in the thread."""
    algebra = Algebra(Ranges(kernel), private_symbols(kernel.body))
    width = block_sizes(kernel)[0]

    def version(region: Stmt, known: Definitions) -> Stmt:
        if not isinstance(region, Threads):
            return region
        tests: dict[Expr, None] = {}
        linear: dict[Expr, Expr] = {}
        # These have no closed form, since they add to a start that data gives.
        steered = {
            stmt.target: here.close(stmt.value)
            for stmt, here in walk_known(region.body, known)
            if isinstance(stmt, Assign)
            and isinstance(stmt.value, Binary)
            and reads_memory(stmt.value)
        }
        for access in find_accesses(region.body, known):
            if access.array.space is not Space.GLOBAL:
                continue
            # A load gets a tile only if it is known which threads make it.
            tests_thread = () if access.writes else filterfalse(reads_memory, access.context.guards)
            index = substitute(access.index[0], steered)
            for node in (n for e in (index, *tests_thread) for n in subexpressions(e)):
                if found := _without_carry(node, width, algebra):
                    tests[found[0]], linear[node] = None, found[1]
        if not linear:
            return region
        fast = replace(region, body=_replace(region.body, linear, known))
        if all_of(tests) == TRUE:
            log.applied("version", "the promised range makes the addresses contiguous", region.loc)
            return fast
        message = "a fast copy runs when the block's addresses turn out contiguous"
        log.applied("version", message, region.loc)
        return If(all_of(tests), (fast,), (region,), loc=region.loc)

    return split_webs(replace(kernel, body=rewrite_known(kernel.body, version)))


def _without_carry(node: Expr, width: Expr, algebra: Algebra) -> tuple[Expr, Expr] | None:
    """The test that no carry happens within the block, and what `node` is if it passes."""
    if not (isinstance(node, Binary) and node.op in ("&", "%", "/", "^") and node.type.is_integer):
        return None
    if node.op == "^":
        return _with_high_bits_flipped(node, width, algebra)
    if isinstance(node.right, Const) or not algebra.is_uniform(node.right):
        return None
    index = linear_index(node.left, algebra) if node.type.bits == 32 else None
    if not (index and index.has_unit_stride(THREAD_IDX[0]) and len(index.strides) == 1):
        return None
    is_exact = algebra.interval(algebra.polynomial(node.left)).fits(node.type)
    start = (algebra.expression if is_exact else algebra.wrapping)(index.base, node.type)
    modulus = node.right
    thread, last = cast(THREAD_IDX[0], node.type), cast(width, node.type) - 1
    low = binary("&" if node.op == "&" else "%", start, modulus)
    if node.op == "&":
        unsigned = cast(modulus, width.type)
        low_bits_only = binary("==", unsigned & (unsigned + 1), 0)
        tests = [low_bits_only, binary(">=", modulus, 0), binary(">=", modulus - low, last)]
    else:
        tests = [binary(">", modulus, 0), binary(">=", start, 0), binary(">", modulus - low, last)]
        if not is_exact:
            tests.append(binary("<=", start, const(node.type.max, node.type) - last))
    if _is_aligned(index.base, width, algebra.ranges.modulus(node)):
        tests = [] if node.op == "&" else [binary(">=", start, 0)]
    quotient, remainder = start / modulus, low + thread
    return all_of(tests), quotient if node.op == "/" else remainder


def _with_high_bits_flipped(
    node: Binary, width: Expr, algebra: Algebra
) -> tuple[Expr, Expr] | None:
    """Like `_without_carry`, for `^`. The block's width must be a power of two."""
    own, gap = sorted((node.left, node.right), key=algebra.is_uniform)
    index, size = linear_index(own, algebra), int_value(width) or 0
    if not (index and index.has_unit_stride(THREAD_IDX[0]) and len(index.strides) == 1):
        return None
    if not algebra.is_uniform(gap) or size.bit_count() != 1 or node.type.bits != 32:
        return None
    start = algebra.wrapping(index.base, node.type)
    bits = gap if size <= math.gcd(*alignment_of(index.base)) else start | gap
    test = binary("==", bits & (size - 1), 0)
    return None if test == FALSE else (test, (start ^ gap) + cast(THREAD_IDX[0], node.type))


def _is_aligned(start: Polynomial, width: Expr, power_of_two: Interval | None) -> bool:
    """Does the block lie in one aligned stretch, whose length divides every possible modulus?"""
    if not (power_of_two and isinstance(width, Const)):
        return False
    return width.value <= math.gcd(power_of_two.low, *alignment_of(start))


def _replace(body: Body, linear: dict[Expr, Expr], known: Definitions) -> Body:
    """`body` with the linear form in place of each operation whose closed form is a key."""

    def in_statement(stmt: Stmt, here: Definitions) -> Stmt:
        here = here.inside(stmt) if isinstance(stmt, While) else here

        def in_node(node: Expr) -> Expr:
            return linear.get(here.close(node), node) if isinstance(node, Binary) else node

        return map_expressions(stmt, lambda expr: rewrite_expression(expr, in_node))

    return rewrite_known(body, in_statement, known)
