"""Pick the plan whose design the estimator likes best, within the budgets.

Each trial builds and estimates a whole design, so this is no broad search. It tries the design
of each kind that an expert would try first, and improves on it only while that pays.
"""

from __future__ import annotations

from contextlib import suppress

from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.options import Options
from fcuda_py.pipeline.manager import PassManager
from fcuda_py.pipeline.plan import Plan, first_plan
from fcuda_py.tuning.budget import fit
from fcuda_py.tuning.choices import MOVES, SEEDS
from fcuda_py.tuning.decoupled import decoupled_plans
from fcuda_py.tuning.evaluator import Evaluator, Trial
from fcuda_py.tuning.problem import Candidate, Limit
from fcuda_py.tuning.specialised import specialised_start
from fcuda_py.tuning.stencils import GOOD_STENCIL, GOOD_TILES, stencil_plans
from fcuda_py.tuning.tiles import TileSearch

_WORTH_SPECIALISING = 2  # times as fast, to earn its fallback
_POOR = 0.2  # of the bound


def choose_plan(manager: PassManager, options: Options, log: Log) -> Plan:
    """The tuner's best plan at `-O2`. Otherwise, or if it finds none, the first that fits."""
    best = _tuned(manager, options, log) if options.level == 2 else None
    return best.plan if best else fit(manager, options)


def _tuned(manager: PassManager, options: Options, log: Log) -> Trial[Plan] | None:
    evaluator = Evaluator(manager, options, first_plan(options), log)
    decoupled = evaluator.first_of(decoupled_plans(evaluator.kernel, evaluator.launch))
    if decoupled and options.decouple:
        return decoupled
    evaluator = _specialised(evaluator, _first_try(evaluator)) or evaluator
    TileSearch(evaluator).improve()
    for move in MOVES:
        if best := evaluator.best():
            design = evaluator.memories(best.plan)
            candidate = Candidate(best.plan, design, best.cycles, Limit.COMPUTE)
            for plan in filter(evaluator.fits, move(evaluator, candidate)):
                evaluator.trial(plan)
    best = evaluator.best()
    is_poor = best and best.share_of_bound < _POOR and options.burst != "loop"
    if not evaluator.start.assumed and (is_poor or not best):
        with suppress(Refusal):  # if no design fits, `choose_plan` meets it again
            evaluator.trial(fit(manager, options))
    return evaluator.best()


def _first_try(evaluator: Evaluator) -> Trial[Plan] | None:
    """Try a stencil, tiles and a stream, each only while the best so far leaves room."""
    for seed in SEEDS:
        evaluator.first_of(seed(evaluator))
    stencil = evaluator.first_of(stencil_plans(evaluator, pointwise=False))
    if not stencil or stencil.share_of_bound < GOOD_STENCIL:
        TileSearch(evaluator).begin()
    if not (best := evaluator.best()) or best.share_of_bound < GOOD_TILES:
        evaluator.first_of(stencil_plans(evaluator, pointwise=True))
    return evaluator.best()


def _specialised(general: Evaluator, first: Trial[Plan] | None) -> Evaluator | None:
    """An evaluator of designs for the typical arguments alone, if those are much faster."""
    if not first or first.share_of_bound * _WORTH_SPECIALISING >= 1:
        return None
    if not (start := specialised_start(general.manager, general.options)):
        return None
    rival = _first_try(special := Evaluator(general.manager, general.options, start, general.log))
    return special if rival and rival.cycles * _WORTH_SPECIALISING < first.cycles else None
