"""The forms that the IR takes on its way through the passes, and a check of each."""

from __future__ import annotations

from enum import Flag, auto

from fcuda_py.analyses.scalars.liveness import exposed, walk_live
from fcuda_py.analyses.threads.uniformity import find_uniformity
from fcuda_py.ir.check import BrokenIR, check_kernel
from fcuda_py.ir.effects import effects, effects_of, on_chip_arrays, variables_among
from fcuda_py.ir.expressions import BLOCK_DIM, BLOCK_IDX, GRID_DIM, THREAD_IDX, Array
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import all_code, bodies, find, outside_regions, walk
from fcuda_py.ir.statements import Barrier, Collective, Declare, For, Scope, Threads


class Form(Flag):
    """What a pass may assume. A form holds from the pass that gives it to one that ends it."""

    ONE_THREAD = auto()  # the body is one thread's code, as the front end leaves it
    ONE_BLOCK = auto()  # the body runs one block, and `blockIdx` says which
    NO_EXITS = auto()  # no `Scope` and no `Exit`: all control flow is `If` and loops
    NO_COLLECTIVES = auto()  # but for the `exchange` between lanes that run in lockstep
    UNIFORM_BARRIERS = auto()  # all threads agree on each condition around a block's barrier
    REGIONS = auto()  # the threads' code is in `Threads`, and the rest runs once for the block
    LOCAL_SCALARS = auto()  # no scalar passes a value from a region to the code after it
    WHOLE_GRID = auto()  # the body runs all the blocks, so `blockIdx` is only a loop's counter
    STORAGE = auto()  # each on-chip array has a declaration, which says what memories hold it
    THREAD_LOOPS = auto()  # plain loops run the threads: no `Threads`, and no `threadIdx`
    PORTS = auto()  # each pointer has an interface, and the launch's sizes are ports


NO_FORM = Form(0)


def check_forms(kernel: Kernel, forms: Form) -> None:
    """Raise `BrokenIR` unless the kernel is well-formed IR, in each of these forms."""
    check_kernel(kernel)
    for form in forms:
        if not _is_in_form(kernel, form):
            raise BrokenIR(f"the kernel is not in the form {form.name}")


def _is_in_form(kernel: Kernel, form: Form) -> bool:
    body, reads = kernel.body, effects_of(kernel.body).reads
    around_grid = kernel.before_grid + kernel.after_grid
    match form:
        case Form.ONE_THREAD:
            return not (find(body, Threads) or around_grid or kernel.partitions)
        case Form.ONE_BLOCK:
            return kernel.engines == 1 and all(s.over != "blocks" for s in find(body, For))
        case Form.NO_EXITS:
            return not find(body, Scope)
        case Form.NO_COLLECTIVES:
            return all(stmt.op == "exchange" for stmt in find(body, Collective))
        case Form.UNIFORM_BARRIERS:
            barriers = ((s, find(sum(bodies(s), ()), Barrier)) for s in walk(body))
            heads = [s for s, inner in barriers if any(b.kind == "block" for b in inner)]
            return not heads or all(map(find_uniformity(body).has_uniform_head, heads))
        case Form.REGIONS:
            return effects_of(outside_regions(body)).reads.isdisjoint(THREAD_IDX)
        case Form.LOCAL_SCALARS:  # one that a region sets only under a test looks live around it
            regions = ((s, live) for s, live in walk_live(body) if isinstance(s, Threads))
            leaving = ((effects(s).writes & live) - exposed(s) for s, live in regions)
            return not any(map(variables_among, leaving))
        case Form.WHOLE_GRID:
            return not around_grid and reads.isdisjoint(BLOCK_IDX)
        case Form.STORAGE:
            return {*on_chip_arrays(body)} <= {d.symbol for d in find(all_code(body), Declare)}
        case Form.THREAD_LOOPS:
            return not find(all_code(body), Threads) and reads.isdisjoint(THREAD_IDX)
        case Form.PORTS:
            bare = any(isinstance(p.parameter, Array) and not p.interface for p in kernel.ports)
            return not (bare or kernel.merging) and reads.isdisjoint(GRID_DIM + BLOCK_DIM)
    raise ValueError(form)
