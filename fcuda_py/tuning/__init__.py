"""Pick the plan whose design the estimator likes best, within the budgets.

Building and estimating a design takes about half a second, so this is no broad search. It tries
the design of each kind that an expert would try first, and improves on it only while that pays.
"""

from __future__ import annotations

from contextlib import suppress

from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.options import Options
from fcuda_py.pipeline.passes import Builder
from fcuda_py.pipeline.plan import Plan, first_plan
from fcuda_py.tuning.budget import fit
from fcuda_py.tuning.decoupled import decoupled_plans
from fcuda_py.tuning.specialised import specialised_start
from fcuda_py.tuning.stencils import GOOD_STENCIL, GOOD_TILES, stencil_plans
from fcuda_py.tuning.tiles import TileSearch
from fcuda_py.tuning.trials import Judge, Trial

_WORTH_SPECIALISING = 2  # times as fast, to earn its fallback
_POOR = 0.2  # of the bound


def choose_plan(builder: Builder, options: Options) -> Plan:
    best = _tuned(builder, options) if options.level == 2 else None
    return best.plan if best else _framework(builder, options)


def _tuned(builder: Builder, options: Options) -> Trial | None:
    judge = Judge(builder, options, first_plan(options))
    decoupled = judge.first_of(decoupled_plans(judge.kernel, judge.launch))
    if decoupled and options.decouple:
        return decoupled
    judge = _specialised(judge, _first_try(judge)) or judge
    TileSearch(judge).improve()
    best = judge.best()
    is_poor = best and best.share_of_bound < _POOR and options.burst != "loop"
    if not judge.start.assumed and (is_poor or not best):
        with suppress(Refusal):
            judge.trial(_framework(builder, options))
    return judge.best()


def _first_try(judge: Judge) -> Trial | None:
    stencil = judge.first_of(stencil_plans(judge.builder, judge.options, judge.start, "stencil"))
    if not stencil or stencil.share_of_bound < GOOD_STENCIL:
        TileSearch(judge).begin()
    if not (best := judge.best()) or best.share_of_bound < GOOD_TILES:
        judge.first_of(stencil_plans(judge.builder, judge.options, judge.start, "stream"))
    return judge.best()


def _specialised(general: Judge, first: Trial | None) -> Judge | None:
    """The judge of designs for the typical arguments alone, if those promise to be much faster."""
    if not first or first.share_of_bound * _WORTH_SPECIALISING >= 1:
        return None
    if not (start := specialised_start(general.builder, general.options)):
        return None
    rival = _first_try(special := Judge(general.builder, general.options, start))
    return special if rival and rival.cycles * _WORTH_SPECIALISING < first.cycles else None


def _framework(builder: Builder, options: Options) -> Plan:
    return fit(builder.kernel, options, lambda plan: builder.memories(plan, options))
