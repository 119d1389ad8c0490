"""From source text to a design and its report."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fcuda_py.backend.printer import Listing
from fcuda_py.driver.advice import advise, warn_of_excess
from fcuda_py.driver.report import build_report
from fcuda_py.evaluate.contract import draw_up
from fcuda_py.evaluate.design import estimate_design, list_design
from fcuda_py.frontend import Program, read_program
from fcuda_py.hardware.estimate import Estimate
from fcuda_py.ir.contract import Contract
from fcuda_py.ir.diagnostics import Diagnostic, Log, Refusal
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.source import Source
from fcuda_py.options import Options
from fcuda_py.options.settings import apply_settings
from fcuda_py.pipeline.passes import Builder, Stage
from fcuda_py.pipeline.plan import Plan
from fcuda_py.support.recursion import with_deep_stack
from fcuda_py.tuning import choose_plan
from fcuda_py.tuning.stencils import say_why_no_stencil

Observer = Callable[[str, Kernel], None]


@dataclass(frozen=True)
class Translation:
    source_kernel: Kernel  # as the front end read it, with the settings applied
    kernel: Kernel
    listing: Listing
    options: Options
    log: Log
    history: tuple[Stage, ...]
    builder: Builder
    plan: Plan

    @property
    def code(self) -> str:
        return self.listing.text

    @property
    def top(self) -> str:
        return self.listing.top

    @property
    def prototype(self) -> str:
        return self.listing.prototype

    @cached_property
    def contract(self) -> Contract:
        return draw_up(self.kernel)

    def with_depths(self, depths: Mapping[str, int]) -> Translation:
        options = replace(self.options, depths=depths)
        return with_deep_stack(lambda: compile_with(self.builder, options, Log(), self.plan))

    @cached_property
    def estimate(self) -> Estimate | None:
        """Made when it is first asked for. The design stands without one, with a warning."""
        try:
            found = with_deep_stack(
                lambda: estimate_design(self.kernel, self.listing, self.options)
            )
        except Refusal as refusal:
            self.log.warn("estimate", f"there is no estimate: {refusal.diagnostic.message}")
            return None
        except Exception as error:
            self.log.warn("estimate", f"there is no estimate, through a bug in fcuda: {error!r}")
            return None
        warn_of_excess(found.area, self.options, self.log)
        return found

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """With those that only the estimate can give."""
        _ = self.estimate
        return tuple(self.log.warnings)

    @cached_property
    def report(self) -> dict[str, Any]:
        parts = self.source_kernel, self.kernel, self.listing, self.contract, self.estimate
        return with_deep_stack(lambda: build_report(*parts, self.log))


def load_program(source: Source, options: Options, log: Log) -> Program:
    given = options.defines, options.include_dirs
    return with_deep_stack(lambda: read_program(source, *given, log, options.undefines))


def compile_source(
    source: Source, options: Options, observer: Observer | None = None
) -> Translation:
    log = Log()
    return compile_kernel(load_program(source, options, log), options, log, observer)


def compile_kernel(
    program: Program, options: Options, log: Log, observer: Observer | None = None
) -> Translation:
    """`observer` is shown the kernel after each pass, also if a later one fails."""

    def show(history: Iterable[Stage]) -> None:
        if observer:
            for stage in history:
                observer(stage.name, stage.kernel)

    def work() -> Translation:
        read = program.kernel(options.kernel, options.shared_bytes, not options.block)
        kernel, settled = apply_settings(read, options, log)
        builder = Builder(kernel, log)
        try:
            translation = compile_with(builder, settled, log)
        except Exception:
            show(builder.latest)
            raise
        show(translation.history)
        return translation

    return with_deep_stack(work)


def compile_with(
    builder: Builder, options: Options, log: Log, plan: Plan | None = None
) -> Translation:
    plan = plan or choose_plan(builder, options)
    history = tuple(builder.history(plan, options))
    design, said = history[-1].kernel, history[-1].log.copy()
    log.warnings, log.remarks = said.warnings, said.remarks
    advise(builder.regions(), plan, options, log)
    say_why_no_stencil(builder, plan, options, log)
    listing = list_design(design, options)
    return Translation(builder.kernel, design, listing, options, log, history, builder, plan)
