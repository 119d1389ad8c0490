"""One translation, and the kernel as each of its passes left it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from fcuda_py.driver.compile import Translation, compile_kernel, compile_with, load_program
from fcuda_py.explain.example import Example, example_launch
from fcuda_py.explain.facts.schedule import Model
from fcuda_py.frontend import Program
from fcuda_py.ir.diagnostics import Log, Remark
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.source import Source
from fcuda_py.options import Options


@dataclass(frozen=True)
class Record:
    program: Program
    translation: Translation
    first: Record | None = None  # of which this is a variant, for the same example launch

    @staticmethod
    def of(source: Source, options: Options, log: Log) -> Record:
        program = load_program(source, options, log)
        return Record(program, compile_kernel(program, options, log))

    def again(self, level: int, bram: int | None) -> Record:
        options = replace(self.translation.options, level=level, bram=bram)
        return Record(
            self.program, compile_with(self.translation.manager, options, Log()), self.first or self
        )

    @cached_property
    def at_level_1(self) -> Record:
        return self.again(1, self.translation.options.bram)

    @property
    def streams(self) -> bool:
        """Whether the design has left blocks and tiles behind."""
        return self.ran("stencil") or self.ran("decoupling")

    @cached_property
    def example(self) -> Example:
        in_file = self.program.typical_launch(self.translation.options.kernel)
        if (self.first or self).ran("decoupling"):  # its trip counts are for the tuner's launch
            in_file = {}
        return example_launch(self.translation, self.after("regions"), in_file)

    @cached_property
    def model(self) -> Model:
        return Model(self.translation, self.example)

    def ran(self, name: str) -> bool:
        return any(stage.name == name for stage in self.translation.history)

    def before(self, *names: str) -> Kernel:
        """The kernel that was given to the first of these passes to run."""
        return self.translation.history[self._position(names) - 1].kernel

    def after(self, name: str) -> Kernel:
        return self.translation.history[self._position((name,))].kernel

    def _position(self, names: tuple[str, ...]) -> int:
        return next(i for i, stage in enumerate(self.translation.history) if stage.name in names)

    def remarks(self, *ids: str) -> list[Remark]:
        return [remark for remark in self.translation.log.remarks if remark.id in ids]
