"""When each task of a design runs, from the estimator's totals.

The estimator knows the cycles that each step takes over the whole launch. Divided by its runs,
that is a mean, and the means are laid end to end, or side by side where the steps overlap.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from fcuda_py.backend.names import identifier
from fcuda_py.driver.compile import Translation
from fcuda_py.evaluate.design import schedule_design
from fcuda_py.explain.example import Example
from fcuda_py.hardware.estimate import Estimate, LoopEstimate, estimate_plan
from fcuda_py.hardware.model import steps
from fcuda_py.hardware.model.steps import Block, Branch, Memcpy, Pipeline, Repeat, Sequence, Step
from fcuda_py.hardware.model.tasks import is_fifo
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.expressions import Space, Symbol

Kind: TypeAlias = Literal["load", "compute", "store"]

_BLOCKS_SHOWN = 4
_MOST_BARS = 400


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    kind: Kind
    cycles: float  # over the whole launch


@dataclass(frozen=True)
class Bar:
    task: Task
    start: float
    end: float


@dataclass(frozen=True)
class Timeline:
    bars: list[Bar]
    end: float  # of what the bars cover, which may be less than the launch


class Model:
    """The estimator's view of a design's text, at the example launch."""

    def __init__(self, translation: Translation, example: Example) -> None:
        options, listing = translation.options, translation.listing
        self._lines = listing.lines
        self.part = options.target
        self._plan = schedule_design(listing, options)
        ports = zip(listing.port_names, translation.kernel.ports, strict=True)
        names = {port.source: name for name, port in ports}
        arguments = {}
        for source, (given, _origin) in example.settings.items():
            struct, _, member = source.partition(".")
            arguments[names.get(source) or f"{names[struct]}.{identifier(member)}"] = given.value
        scalars = self._plan.target.module.arguments
        known = {name: value for name, value in arguments.items() if name in scalars}
        self.estimate: Estimate = estimate_plan(self._plan, known)

    @property
    def bottleneck(self) -> str | None:
        """The estimator's words, whose line numbers are the design's."""

        def both_lines(found: re.Match[str]) -> str:
            origin = self._lines[int(found[2]) - 1].loc.line
            source = f", from source line {origin}" if origin else ""
            name = found[1] if found[1] == "straight code" else f"`{found[1]}`"
            return f"{name} (design line {found[2]}{source})"

        words = self.estimate.bottleneck
        return words and re.sub(r"^(.*?) \(line (\d+)\)", both_lines, words)

    def timeline(self) -> Timeline | None:
        if not self.estimate.cycles:
            return None
        layout = _Layout(self._plan, self.estimate)
        end = layout.sequence(self._plan.top, 0.0, 1.0)
        end = min(end, layout.horizon)
        return Timeline(
            [replace(b, end=min(b.end, end)) for b in layout.bars if b.start < end], end
        )


class _Layout:
    """Each method places one run from `start` on, and returns its end. `runs` are all its runs."""

    def __init__(self, plan: steps.ScheduledDesign, estimate: Estimate) -> None:
        loops = (s for s in steps.all_steps(plan.top) if isinstance(s, Pipeline | Repeat | Memcpy))
        self._plan = plan
        self._totals: dict[Step, LoopEstimate] = dict(zip(loops, estimate.loops, strict=True))
        self._spent = dict(zip(steps.all_steps(plan.top), estimate.spent, strict=True))
        self._tasks: dict[Step, Task] = {}
        self._names: Counter[str] = Counter()
        self.bars: list[Bar] = []
        self.horizon = float("inf")  # from here on, bars are missing

    def sequence(self, sequence: Sequence, start: float, runs: float) -> float:
        if sequence.dataflow:
            return self._dataflow(sequence, start, runs)
        for stage in sorted(set(sequence.stages)):
            together = [
                s for s, n in zip(sequence.steps, sequence.stages, strict=True) if n == stage
            ]
            start = max([self._step(step, start, runs) for step in together])
        return start

    def _dataflow(self, sequence: Sequence, start: float, runs: float) -> float:
        """A task waits for the arrays that it reads. It runs beside the writer of a stream."""
        written: dict[Symbol, float] = {}
        streamed: dict[Symbol, tuple[float, float]] = {}
        last = start
        for step in sequence.steps:
            acts = effects_of(steps.statements(step))
            feeds = [streamed[symbol] for symbol in acts.symbols if symbol in streamed]
            begin = max([start, *(written.get(s, 0) for s in acts.symbols), *(b for b, _ in feeds)])
            end = max([self._step(step, begin, runs), *(end for _, end in feeds)])
            for symbol in acts.writes:
                if is_fifo(symbol, self._plan.storage):
                    streamed[symbol] = begin, end
                else:
                    written[symbol] = end
            last = max(last, end)
        return last

    def _step(self, step: Step, start: float, runs: float) -> float:
        match step:
            case Block(_, inside, callee) if _holds_tasks(inside) or not callee:
                return self.sequence(inside, start, runs)
            case Branch(_, then, otherwise):
                return self.sequence(otherwise, self.sequence(then, start, runs), runs)
            case Repeat(loop) if not loop.name.startswith("threads"):
                return self._repeat(step, start, runs)
        end = start + self._cycles(step) / runs
        if isinstance(step, Block | Pipeline | Memcpy | Repeat) and end > start:
            self.bars.append(Bar(self._task(step), start, end))
        return end

    def _repeat(self, step: Repeat, start: float, runs: float) -> float:
        if not (iterations := self._totals[step].iterations):
            return start
        trips = max(round(iterations / runs), 1)
        cycles = self._cycles(step) / runs
        interval = cycles / trips
        is_grid = step.loop.name.startswith("blocks")
        for iteration in range(trips):
            begin = start + iteration * interval
            if begin >= self.horizon:
                break
            if len(self.bars) > _MOST_BARS or (is_grid and iteration == _BLOCKS_SHOWN):
                self.horizon = begin
                break
            end = self.sequence(step.inside, begin, runs * trips)
            if iteration == 0 and trips > 1 and step.inside.dataflow:  # the last must end on time
                interval = (cycles - (end - begin)) / (trips - 1)
        return start + cycles

    def _cycles(self, step: Step) -> float:
        if not isinstance(step, Block | Branch):
            return self._spent[step]
        total = 0.0
        for sequence in steps.sequences(step):
            stages: dict[int, float] = {}
            for inner, stage in zip(sequence.steps, sequence.stages, strict=True):
                stages[stage] = max(stages.get(stage, 0.0), self._cycles(inner))
            total += sum(stages.values())
        return total

    def _task(self, step: Block | Pipeline | Memcpy | Repeat) -> Task:
        if step not in self._tasks:
            name = _name(step)
            self._names[name] += 1
            if self._names[name] > 1:
                name += f" ({self._names[name]})"
            self._tasks[step] = Task(name, kind_of(name), self._cycles(step))
        return self._tasks[step]


def kind_of(task: str) -> Kind:
    if task.startswith(("load", "read_")):
        return "load"
    return "store" if task.startswith(("store", "write_")) else "compute"


def _holds_tasks(sequence: Sequence) -> bool:
    inner = steps.all_steps(sequence)
    return any(isinstance(step, Block) and _is_task(step) for step in inner)


def _is_task(step: Block) -> bool:
    """Not a helper such as `min`, which is only straight code."""
    inner = steps.all_steps(step.inside)
    return bool(step.callee) and any(isinstance(s, Pipeline | Memcpy | Repeat) for s in inner)


def _name(step: Block | Pipeline | Memcpy | Repeat) -> str:
    match step:
        case Block(callee=callee):
            return callee.name if callee else ""
        case Pipeline(nest):
            return " x ".join(loop.name for loop in nest)
        case Repeat(loop):
            return loop.name
        case Memcpy(copy):
            loads = copy.source.space is Space.GLOBAL
            return f"load {copy.source.name}" if loads else f"store {copy.target.name}"
