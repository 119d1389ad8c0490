"""The plans with a stencil pipeline that the tuner should try, and why a design has none."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from fcuda_py.ir.build import int_value
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import For
from fcuda_py.options import Options
from fcuda_py.pipeline.passes import Builder
from fcuda_py.pipeline.plan import Plan
from fcuda_py.transforms.stencil.stream_stencil import NO_STENCIL

# The share of its bound from which no tiles are tried: it moves no halo twice, and its lanes are as
# many as the DSPs allow.
GOOD_STENCIL = 0.6
GOOD_TILES = 0.9  # the same, from which no stream is tried

_MOST_LANES = 64


def stencil_plans(builder: Builder, options: Options, start: Plan, topic: str) -> Iterator[Plan]:
    """`topic` is "stencil", or "stream" for a kernel whose windows are single elements.

    The widest comes first. The next is for when its logic turns out too large.
    """
    plan = _widest(options, start)
    if _flag_against(options):
        return
    if not any(r.id == topic and r.applied for r in builder.remarks(plan, options)):
        return
    yield plan
    loops = find(builder.memories(plan, options).body, For)
    lanes = max((int_value(s.stop) or 1 for s in loops if s.over == "lanes"), default=1)
    if lanes > 1 and not options.unroll:
        yield replace(plan, lanes=lanes * 2 // 3)


def say_why_no_stencil(builder: Builder, plan: Plan, options: Options, log: Log) -> None:
    if plan.stencil or (options.level < 2 and not options.stencil):
        return
    flag, place = _flag_against(options), builder.kernel.loc
    if plan.decoupling and options.decouple:
        flag = "--decouple"
    if flag:
        reason = f"{flag} asks for another design"
    else:
        reason = _obstacle(builder, options, plan) or "tiles are estimated to be faster or smaller"
    log.missed("stencil", NO_STENCIL + reason, place)
    if flag and options.stencil == "auto":
        log.warn("stencil", f"--stencil auto does not apply: {reason}", place)


def _widest(options: Options, like: Plan) -> Plan:
    plan = Plan(stencil=True, assumed=like.assumed, fallback=like.fallback)
    return replace(plan, lanes=options.unroll or _MOST_LANES, port_bits=options.target.port_bits)


def _obstacle(builder: Builder, options: Options, like: Plan) -> str:
    remarks = builder.remarks(_widest(options, like), options)
    missed = (r.message for r in remarks if r.id == "stencil" and not r.applied)
    return next(missed, "").removeprefix(NO_STENCIL)


def _flag_against(options: Options) -> str | None:
    flags = {
        "--stencil off": options.stencil == "off",
        f"-O{options.level}": options.level < 2,
        "--burst memcpy": options.burst == "memcpy",
        "--coarsen": options.coarsen,
        "--coarsen-blocks": options.coarsen_blocks,
        "--convergence dynamic": options.convergence == "dynamic",
    }
    return next((flag for flag, is_given in flags.items() if is_given), None)
