"""A pass with its contract, and a step: a pass with the settings for one design."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Concatenate, Generic, ParamSpec, TypeAlias, overload

from fcuda_py.ir.check import BrokenIR
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import distinct
from fcuda_py.pipeline.forms import NO_FORM, Form

Settings = ParamSpec("Settings")
Result: TypeAlias = Kernel | tuple[Kernel, object]  # a pass may return a fact beside the kernel
CleanUps: TypeAlias = tuple[Callable[[Kernel], Kernel], ...]


class Pass(Generic[Settings]):
    """A function `(kernel, log, settings...)`, in which `log` is optional, and its contract.

    `label` is its name for users. It `needs` some forms of IR, `gives` others, `ends` those that
    no longer hold after it, and `then` calls for clean-ups.
    """

    # fmt: off
    @overload
    def __init__(
        self, label: str, function: Callable[Concatenate[Kernel, Log, Settings], Result],
        needs: Form, gives: Form = ..., ends: Form = ..., then: CleanUps = ...,
    ) -> None: ...
    @overload
    def __init__(
        self, label: str, function: Callable[Concatenate[Kernel, Settings], Result],
        needs: Form, gives: Form = ..., ends: Form = ..., then: CleanUps = ...,
    ) -> None: ...
    def __init__(
        self, label: str, function: Callable[..., Result],
        needs: Form, gives: Form = NO_FORM, ends: Form = NO_FORM, then: CleanUps = (),
    ) -> None:
        self.label, self.function, self.then = label, function, then
        self.needs, self.gives, self.ends = needs, gives, ends
        self.takes_log = "log" in inspect.signature(function).parameters
    # fmt: on

    def __call__(self, *settings: Settings.args, **named: Settings.kwargs) -> Step:
        return Step(self, settings, named)

    def forms_after(self, forms: Form) -> Form:
        """The forms that it leaves, if it is given these. They must include those it needs."""
        if missing := self.needs & ~forms:
            raise BrokenIR(f"the pass '{self.label}' needs {missing.name}, which does not hold")
        return forms & ~self.ends | self.gives


@dataclass(frozen=True)
class Step:
    """A pass with its settings. Equal steps make equal kernels of the same one."""

    definition: Pass[...]
    settings: tuple[object, ...]
    named: dict[str, object]

    def run(self, kernel: Kernel, log: Log) -> tuple[Kernel, object]:
        """Apply the pass and its clean-ups. Return the kernel, and the pass's fact or None."""
        given = (kernel, log) if self.definition.takes_log else (kernel,)
        result = self.definition.function(*given, *self.settings, **self.named)
        kernel, fact = result if isinstance(result, tuple) else (result, None)
        if (body := distinct(kernel.body)) is not kernel.body:  # passes tell statements by `id`
            kernel = replace(kernel, body=body)
        for clean_up in self.definition.then:
            kernel = clean_up(kernel)
        return kernel, fact
