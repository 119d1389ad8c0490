"""The source's bound, the quick model, and what the search promises."""

from dataclasses import replace

import pytest
from support import framework, kernel, tiled, translate

from fcuda_py.ir.diagnostics import Log
from fcuda_py.pipeline.plan import TiledPlan, first_plan
from fcuda_py.tuning import search
from fcuda_py.tuning.default_launch import launch_values
from fcuda_py.tuning.problem import Limit, Problem
from fcuda_py.tuning.quick_model import guess
from fcuda_py.tuning.tiles import double_buffered
from fcuda_py.tuning.trial import best_of, try_plan

FLOATS = "const float *x, float *y, int n"
LAUNCH = {"grid": (4096, 1, 1), "arguments": {"n": "64"}}
THREADS = 4096 * 64
MAP = kernel("y[i] = x[i] + 1.0f;", FLOATS)
POWER = kernel("float v = x[i]; for (int k = 0; k < n; k++) v *= v; y[i] = v;", FLOATS)
BYTES_A_CYCLE = 48 * 0.913


def problem_of(result):
    options = replace(result.translation.options, level=2)
    return Problem(result.translation.manager, options, first_plan(options))


def bound_of(source):
    return problem_of(framework(source, level=0, **LAUNCH)).bound


def test_the_bound_counts_each_byte_once_however_often_it_is_read():
    sums = kernel("float s = 0; for (int k = 0; k < n; k++) s += x[i + k]; y[i] = s;", FLOATS)
    for source in (MAP, sums):
        assert bound_of(source).memory == pytest.approx(THREADS * 4 / BYTES_A_CYCLE, rel=0.02)


def test_the_bound_counts_operations_and_knows_whether_data_ends_a_loop():
    assert bound_of(POWER).arithmetic == pytest.approx(THREADS * 64 * 3 / 2400)
    assert not bound_of(POWER).depends_on_data
    assert bound_of(kernel("int v = x[i]; while (v > n) v /= 3; y[i] = v;")).depends_on_data


@pytest.mark.parametrize(("source", "limit"), [(MAP, Limit.MEMORY), (POWER, Limit.COMPUTE)])
def test_the_quick_model_is_near_the_estimate(source, limit):
    result = tiled(source, merge=(64, 1, 1), options=LAUNCH)
    problem, translation = problem_of(result), result.translation
    design = problem.manager.pipelines(translation.plan, problem.options)
    found = guess(design, launch_values(design, problem.launch), problem.options.target)
    assert found.cycles == pytest.approx(translation.estimate.cycles, rel=0.2)
    assert found.limit is limit


def test_a_setting_that_changes_nothing_builds_nothing_more():
    problem = problem_of(framework(MAP, level=0, **LAUNCH))
    plan = double_buffered(TiledPlan(), 512)
    longer = replace(plan, tiles=replace(plan.tiles, longest_strip=64))
    assert problem.memories(plan) is problem.memories(longer)


def test_an_assumed_trip_count_wins_nothing():
    problem = problem_of(framework(MAP, level=0, **LAUNCH))
    trial, _ = try_plan(problem, TiledPlan(), Log())
    doubtful = replace(trial, cycles=1, is_doubtful=True)
    assert best_of([doubtful, trial], problem.options.target) is trial
    assert best_of([doubtful], problem.options.target) is doubtful


def test_with_no_work_to_spend_the_first_design_that_fits_is_returned(monkeypatch):
    monkeypatch.setattr(search, "_MOST_WORK", 1)
    result = translate(MAP, bram=64, **LAUNCH)
    assert result.translation.plan.tiles.double_buffered


def test_half_the_dsps_cost_at_most_three_times_the_cycles():
    wide, narrow = (translate(POWER, dsp=n, **LAUNCH).translation.estimate for n in (60, 30))
    assert narrow.area.dsp <= 30
    assert narrow.cycles <= 3 * wide.cycles


def test_a_design_that_makes_no_use_of_a_range_still_states_it():
    translation = framework(POWER, ranges=("n=4:4",)).translation
    manager, plan = translation.manager.without_ranges(), translation.plan
    design = manager.history(plan, translation.options)[-1].kernel
    assert design.promises == translation.kernel.promises
    assert manager.regions() != translation.manager.regions()
