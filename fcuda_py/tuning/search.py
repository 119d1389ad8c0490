"""Best-first search over plans, ranked by the quick model and confirmed by the estimator.

Each seed founds a *family*, whose leader is its fastest plan that fits. The family with the fastest
leader makes the next move. Once it has none left, its leader is estimated in full; the ratios
between estimate and guess then correct all the family's guesses, which may hand the lead to another
plan. The search ends near the source's bound, or when work has gone on for long without a gain.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.pipeline.manager import PassManager, size_of
from fcuda_py.pipeline.plan import Plan, StencilPlan
from fcuda_py.tuning.choices import MOVES, Move
from fcuda_py.tuning.default_launch import launch_values
from fcuda_py.tuning.problem import Candidate, Problem
from fcuda_py.tuning.quick_model import Guess, guess
from fcuda_py.tuning.trial import Trial, best_of, handicap, try_plan

_NEAR_BOUND = 0.9
_GAIN = 0.95  # of the cycles: a neighbour that saves less is not gone on from
_WITHIN_REACH = 3  # times the best cycles, up to which another family is worth improving
_WORTH_SHRINKING = 1.5  # times the best cycles, for a seed that is too large
_TWIN = 0.02  # guesses that differ by less are taken for those of one design
_RIVAL_FAILURES = 3  # moves without a gain, after which another family is left alone
_POOR_GUESS = 2.5  # times the best cycles, up to which a design that is hard to guess is estimated
_MODEL_ERROR = 1.2  # times the best cycles, up to which an uncorrected guess is worth an estimate

# Work is counted in statements that a pass is given, so that every run gives the same design.
_WORK_OF_A_GUESS = 4  # for each statement
_WORK_OF_A_LINE = 16  # that the estimator reads
_PATIENCE = 28_000  # without a gain; a quarter of it near the bound
_MOST_WORK = 130_000
_LAST_RESORT = 2  # times that, while no design is known to fit


@dataclass(eq=False)
class _Member:
    """A plan within the BRAM budget, with what is known of it."""

    plan: Plan
    guess: Guess
    trial: Trial | None = None
    is_tried: bool = False


@dataclass(eq=False)
class _Family:
    """The plans that descend from one seed."""

    problem: Problem
    smaller: Iterator[Plan]  # what the seed has left, for when no member fits
    is_started: bool = False
    hope: float = 0.0  # the cycles of its first plan, if that was too large
    members: list[_Member] = field(default_factory=list)
    sample: _Member | None = None  # the last that was estimated
    base: _Member | None = None  # the one whose neighbours are being tried
    neighbours: Iterator[tuple[Move, Plan]] = field(default_factory=lambda: iter(()))
    failures: Counter[Move] = field(default_factory=Counter)

    def cycles(self, member: _Member) -> float:
        """Its estimate, or else its guess as the family's last estimate corrects it."""
        known = member if member.trial else self.sample
        ratio = known.trial.cycles / known.guess.cycles if known and known.trial else 1.0
        return member.guess.cycles * ratio

    def rank(self, member: _Member) -> float:
        """Its cycles as they count against those of other families."""
        trial = member.trial or (self.sample and self.sample.trial)
        return self.cycles(member) * (trial.handicap if trial else handicap(member.plan))

    def fits(self, member: _Member) -> bool:
        """Is its logic within the budgets, as far as is known?"""
        options, own = self.problem.options, member.guess
        if member.is_tried:
            return bool(member.trial and member.trial.fits)
        dsp, lut = own.dsp, own.lut
        if self.sample and self.sample.trial:
            known, found = self.sample.guess, self.sample.trial.estimate
            dsp += (found.area.dsp - known.dsp) * min(own.dsp / max(known.dsp, 1), 1)
            if known.lut:
                lut = found.ports.lut + (found.area.lut - found.ports.lut) * _growth(own, known)
        return options.pins_lanes or (dsp <= options.dsps and lut <= options.luts)

    @property
    def is_doubtful(self) -> bool:
        return bool(self.sample and self.sample.trial and self.sample.trial.is_doubtful)

    def leader(self) -> _Member | None:
        """The fastest member that fits. A later guess must gain enough on an earlier member."""
        best = None
        for member in filter(self.fits, self.members):
            margin = 1 if member.trial else _GAIN
            if not best or self.cycles(member) < margin * self.cycles(best):
                best = member
        return best

    def to_confirm(self, leader: _Member) -> _Member:
        """The leader or, for the same one estimate, a member that is a little faster."""
        fastest = min(filter(self.fits, self.members), key=self.cycles)
        is_faster = self.cycles(fastest) < (1 - _TWIN) * self.cycles(leader)
        return fastest if is_faster and not leader.is_tried else leader

    def runner_up(self, leader: _Member) -> _Member | None:
        """Where the guess missed much of the leader's time, the member that was guessed fastest."""
        best = min(filter(self.fits, self.members), key=lambda member: member.guess.cycles)
        is_off = self.cycles(leader) > _MODEL_ERROR * leader.guess.cycles
        return best if is_off and not best.is_tried else None


def _growth(own: Guess, known: Guess) -> float:
    """How the logic of two designs compares. Not all of it grows with the arithmetic."""
    ratio = own.lut / known.lut
    return min(ratio, (1 + 3 * ratio) / 4)


class Search:
    """The families of one kernel, and the work spent on them."""

    def __init__(self, manager: PassManager, log: Log) -> None:
        self._manager, self._log = manager, log
        self._families: list[_Family] = []
        self._seen: dict[int, _Member] = {}  # by the identity of the design, which plans may share
        self._own_work = 0
        manager.restart_count()
        self._record, self._work_at_record = math.inf, 0

    @property
    def _work(self) -> int:
        return self._manager.work + self._own_work

    def best(self) -> Trial | None:
        """The best of the designs that have been estimated."""
        trials = (member.trial for member in self._seen.values() if member.trial)
        part = self._families[0].problem.options.target if self._families else None
        return best_of(trials, part) if part else None

    def share_of_bound(self) -> float:
        """The speed of the fastest plan so far, as a share of what the source allows."""
        if not (ranked := self._ranked()):
            return 0.0
        family, leader = ranked[0]
        if family.is_doubtful:
            return 0.0
        return family.problem.bound.cycles / family.cycles(leader)

    def sow(self, problem: Problem, seeds: Iterable[Iterable[Plan]]) -> None:
        """Found a family for each seed, until a design is known to be near the bound."""
        for seed in seeds if self._wants_seeds() else ():
            family = _Family(problem, iter(seed))
            self._families.append(family)
            self._refill(family)
            leader = family.leader()
            # The guess says little of assumed trips, or of tasks that ask ahead across rows.
            if leader and (leader.guess.assumes_trips or isinstance(leader.plan, StencilPlan)):
                best, its_leader = self._ranked()[0]
                if family.rank(leader) < _POOR_GUESS * best.rank(its_leader):
                    self._confirm(family, leader)
            while self.share_of_bound() >= _NEAR_BOUND and self._confirm(*self._ranked()[0]):
                pass
            if not self._wants_seeds():
                return

    def _wants_seeds(self) -> bool:
        is_spent = self._work > _MOST_WORK and self._ranked()
        return self.share_of_bound() < _NEAR_BOUND and not is_spent

    def improve(self) -> None:
        """Make moves and confirm leaders, while the work allows."""
        self._work_at_record = self._work
        while ranked := self._ranked():
            family, leader = ranked[0]
            cycles, share = family.rank(leader), self.share_of_bound()
            if cycles < _GAIN * self._record:
                self._work_at_record = self._work
            self._record = cycles
            patience = _PATIENCE * (1 - 0.75 * min(share, 1))
            may_move = self._work < min(self._work_at_record + patience, _MOST_WORK)
            may_move = may_move and share < _NEAR_BOUND
            if may_move and self._move(family, leader):
                continue
            if self._is_overdue:
                return
            if self._confirm(family, family.to_confirm(leader)):
                continue
            if share >= _NEAR_BOUND:
                return
            if may_move and (runner_up := family.runner_up(leader)):
                self._confirm(family, runner_up)
            elif not self._try_rivals(ranked, may_move):
                return

    def _try_rivals(self, ranked: list[tuple[_Family, _Member]], may_move: bool) -> bool:
        """Take one step in a family that may yet overtake the first. False if there is none."""
        (best, first), *rivals = ranked
        for family, leader in rivals:
            is_alike = math.isclose(leader.guess.cycles, first.guess.cycles, rel_tol=_TWIN)
            is_twin = is_alike and leader.guess.dsp == first.guess.dsp
            if is_twin and family.problem is not best.problem and not best.is_doubtful:
                continue
            behind = family.rank(leader) / best.rank(first)
            is_hopeful = behind < _WITHIN_REACH and family.failures.total() < _RIVAL_FAILURES
            if may_move and is_hopeful and self._move(family, leader):
                return True
            is_close = behind < _MODEL_ERROR and not family.sample and self._work < _MOST_WORK
            if is_close and self._confirm(family, leader):
                return True
        return False

    def settle(self) -> Trial | None:
        """Confirm leaders until the fastest has been estimated, and return the best design."""
        while (ranked := self._ranked()) and not self._is_overdue and self._confirm(*ranked[0]):
            pass
        return self.best()

    @property
    def _is_overdue(self) -> bool:
        return self._work > _LAST_RESORT * _MOST_WORK and bool(self.best())

    def consider(self, plans: Iterable[Plan], slack: float) -> None:
        """Estimate the variants of the best design that should take under `slack` times as long."""
        family, leader = self._ranked()[0]
        for plan in plans if self._work < _MOST_WORK else ():
            member = self._admit(family, plan)
            if member and family.cycles(member) < slack * family.cycles(leader):
                self._confirm(family, member)

    def _ranked(self) -> list[tuple[_Family, _Member]]:
        """Each family with its leader, the fastest first."""
        leaders = [(family, leader) for family in self._families if (leader := family.leader())]
        return sorted(leaders, key=lambda pair: (pair[0].is_doubtful, pair[0].rank(pair[1])))

    def _refill(self, family: _Family) -> None:
        """Take smaller plans from the family's seed until a member fits, or none could lead."""
        while not (family.leader() or self._is_hopeless(family)):
            if not (plan := next(family.smaller, None)):
                return
            family.is_started = True
            # A seed's later plans are no faster than one that is too large.
            if not self._admit(family, plan) and not family.hope and self._ranked():
                with suppress(Refusal):
                    family.hope = self._guess(family.problem, plan).cycles * handicap(plan)

    def _is_hopeless(self, family: _Family) -> bool:
        if not (ranked := self._ranked()):
            return family.is_started and self._work > _LAST_RESORT * _MOST_WORK
        best, leader = ranked[0]
        is_behind = family.hope > _WORTH_SHRINKING * best.rank(leader) and not best.is_doubtful
        return is_behind or self._work > _MOST_WORK

    def _guess(self, problem: Problem, plan: Plan) -> Guess:
        design = self._manager.pipelines(problem.seen(plan), problem.options)
        self._own_work += _WORK_OF_A_GUESS * size_of(design.body)
        return guess(design, launch_values(design, problem.launch), problem.options.target)

    def _admit(self, family: _Family, plan: Plan) -> _Member | None:
        """Build and model a plan. None if it needs too much BRAM, or gives a known design."""
        problem, plan = family.problem, family.problem.seen(plan)
        try:
            if not problem.fits(plan):
                return None
            design = self._manager.pipelines(plan, problem.options)
        except Refusal:  # if every plan is refused, so is the one that is built in the end
            return None
        if id(design) in self._seen:
            return None
        member = self._seen[id(design)] = _Member(plan, self._guess(problem, plan))
        family.members.append(member)
        return member

    def _confirm(self, family: _Family, member: _Member) -> bool:
        """Estimate a member's design. False if that has been done."""
        if member.is_tried:
            return False
        member.trial, lines = try_plan(family.problem, member.plan, self._log)
        member.is_tried = True
        self._own_work += _WORK_OF_A_LINE * lines
        if member.trial:
            family.sample = member
            family.problem.tighten_bound(member.trial.estimate)
        for each in (family, *self._families):  # a setback here gives others new hope
            self._refill(each)
        return True

    def _move(self, family: _Family, leader: _Member) -> bool:
        """Try the leader's next neighbour. False if it has none left."""
        if family.base is not leader:
            family.base, family.neighbours = leader, self._neighbours(family, leader)
        if not (step := next(family.neighbours, None)):
            return False
        move, plan = step
        self._admit(family, plan)
        if family.leader() is leader:
            family.failures[move] += 1
        return True

    def _neighbours(self, family: _Family, member: _Member) -> Iterator[tuple[Move, Plan]]:
        """The plans that the moves offer, first of those moves that have failed least."""
        problem, design = family.problem, family.problem.memories(member.plan)
        logic = member.guess.dsp, member.guess.lut
        if member.trial:
            logic = member.trial.estimate.area.dsp, member.trial.estimate.area.lut
        cycles = family.cycles(member)
        candidate = Candidate(member.plan, design, cycles, member.guess.limit, *logic)
        for move in sorted(MOVES, key=family.failures.__getitem__):
            yield from ((move, plan) for plan in move(problem, candidate))
