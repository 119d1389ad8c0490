"""Which steps run side by side, outside dataflow.

Vitis starts a pipeline or a call as soon as it shares no array and no bundle with an unfinished
one, and needs no result of one. It looks no further than the next loop, branch or `memcpy`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from fcuda_py.analyses.scalars.liveness import live_before
from fcuda_py.hardware.model.steps import Block, Pipeline, Step, Straight, statements
from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import Array, Symbol
from fcuda_py.ir.hls_design import HlsModule


class _Placed(NamedTuple):
    next_stage: int  # for what must wait for it
    holds: set[Array | str]
    writes: frozenset[Symbol]


def find_stages(module: HlsModule, steps: Sequence[Step]) -> tuple[int, ...]:
    """The stage of each step. Steps of one stage run side by side."""
    stages: list[int] = []
    placed: list[_Placed] = []
    first = 0
    for step in steps:
        acts, needs = effects_of(statements(step)), live_before(statements(step))
        is_call = isinstance(step, Block) and step.callee is not None
        if acts.exits or not (is_call or isinstance(step, Straight | Pipeline)):
            stages.append(max(stages, default=-1) + 1)
            first, placed = stages[-1] + 1, []
            continue
        holds: set[Array | str] = {
            module.interfaces[array].bundle if array in module.interfaces else array
            for array in arrays_among(acts.symbols)
        }
        waits = [p.next_stage for p in placed if holds & p.holds or needs & p.writes]
        stages.append(max(waits, default=first))
        placed.append(_Placed(stages[-1] + (bool(holds) or _takes_time(step)), holds, acts.writes))
    return tuple(stages)


def _takes_time(step: Step) -> bool:
    return not isinstance(step, Straight) or any(n.operator.latency for n in step.circuit.nodes)
