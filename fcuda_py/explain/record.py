"""One translation, with the kernel as each pass left it."""

from __future__ import annotations

import inspect
from dataclasses import dataclass, replace
from functools import cached_property

from fcuda_py.compiler import Translation, compile_kernel, load_program
from fcuda_py.explain.example import Example, example_launch
from fcuda_py.explain.facts.schedule import Model
from fcuda_py.frontend import Program
from fcuda_py.ir.diagnostics import Log, Remark
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.source import Source
from fcuda_py.options import Options


@dataclass(frozen=True)
class Stage:
    name: str
    lesson: str  # the docstring of the pass's module
    kernel: Kernel
    remarks: tuple[Remark, ...] = ()


class Record:
    def __init__(self, program: Program, options: Options, log: Log) -> None:
        self._program, self._options = program, options
        self.translation: Translation = compile_kernel(program, options, log)
        self.stages = [
            Stage(
                s.name,
                (s.step and inspect.getdoc(inspect.getmodule(s.step.function))) or "",
                s.kernel,
            )
            for s in self.translation.history
        ]

    @staticmethod
    def of(source: Source, options: Options, log: Log) -> Record:
        return Record(load_program(source, options, log), options, log)

    def under_budget(self, bram: int) -> Record:
        return Record(self._program, replace(self._options, bram=bram), Log())

    @cached_property
    def example(self) -> Example:
        return example_launch(self.translation, self._program.typical_launch(self._options.kernel))

    @cached_property
    def model(self) -> Model:
        return Model(self.translation, self.example)

    def ran(self, name: str) -> bool:
        return any(stage.name == name for stage in self.stages)

    def before(self, *names: str) -> Kernel:
        """The kernel that was given to the first of these passes to run."""
        return self.stages[self._position(names) - 1].kernel

    def after(self, *names: str) -> Kernel:
        return self.stages[self._position(names)].kernel

    def _position(self, names: tuple[str, ...]) -> int:
        return next(i for i, stage in enumerate(self.stages) if stage.name in names)

    def remarks(self, *ids: str) -> list[Remark]:
        return [remark for remark in self.translation.log.remarks if remark.id in ids]
