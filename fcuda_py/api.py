"""The Python interface. Its keywords are the command line's options, and mean the same."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

from numpy.typing import NDArray

from fcuda_py.driver.compile import Translation, compile_source, load_program
from fcuda_py.evaluate.design import estimate_design
from fcuda_py.explain.record import Record
from fcuda_py.explain.render.page import as_frame
from fcuda_py.explain.story import explain
from fcuda_py.frontend.source import decode, read_source
from fcuda_py.ir.diagnostics import Diagnostic, Log, Refusal, Remark
from fcuda_py.ir.expressions import Dim3
from fcuda_py.ir.source import Source
from fcuda_py.options import Coarsening, Options
from fcuda_py.options.launch import check_launch
from fcuda_py.project.component import make_component
from fcuda_py.project.writer import write_project
from fcuda_py.support.recursion import raised_limits, with_deep_stack
from fcuda_py.verify.check import Verification, check_design
from fcuda_py.verify.reference import DEFAULT_SECONDS
from fcuda_py.verify.rig import Rig

Sizes: TypeAlias = int | Sequence[int]
PathName: TypeAlias = str | os.PathLike[str]
Word = TypeVar("Word", bound=str)


def translate(
    path_or_source: PathName,
    *,
    kernel: str | None = None,
    defines: Mapping[str, object] | Iterable[str] = (),
    undefines: Iterable[str] = (),
    include_dirs: Iterable[PathName] = (),
    block: Sizes | None = None,
    shared_bytes: int | None = None,
    ranges: Iterable[str] = (),
    may_alias: Iterable[str | Sequence[str]] = (),
    level: int = 2,
    unroll: int | None = None,
    cores: int | None = None,
    coarsen: int | str | None = None,
    coarsen_blocks: Sizes | None = None,
    convergence: Literal["static", "dynamic"] | None = None,
    stencil: Literal["auto", "off"] | None = None,
    decouple: int | None = None,
    burst: Literal["auto", "memcpy", "loop"] | None = None,
    fast_math: bool = False,
    bram: int | None = None,
    lutram: int | None = None,
    uram: int | None = None,
    dsp: int | None = None,
    lut: int | None = None,
    part: PathName = Options.part,
    clock: float | None = None,
    grid: Sizes | None = None,
    arguments: Mapping[str, object] | None = None,
) -> Design:
    """Translate one kernel. A string with a brace or a line break in it is source text.

    Raises Refusal, as does every method of the design, where the input cannot be used.
    """
    if isinstance(defines, Mapping):
        defines = [f"{name}={value}" for name, value in defines.items()]
    if level not in (0, 1, 2):
        raise Refusal("option", f"level must be 0, 1 or 2, not {level!r}")
    if clock is not None and not (isinstance(clock, numbers.Real) and 0 < clock < math.inf):
        raise Refusal("option", f"clock must be a frequency in MHz, not {clock!r}")
    groups = (
        group.split(",") if isinstance(group, str) else group for group in _several(may_alias)
    )
    options = Options(
        kernel=kernel,
        defines=_several(defines),
        undefines=_several(undefines),
        include_dirs=tuple(map(Path, _several(include_dirs))),
        block=_sizes("block", block),
        shared_bytes=_count("shared_bytes", shared_bytes),
        ranges=_several(ranges),
        may_alias=tuple(map(tuple, groups)),
        level=level,
        unroll=_count("unroll", unroll, least=1),
        cores=_count("cores", cores, least=1),
        coarsen=_coarsening(coarsen),
        coarsen_blocks=_sizes("coarsen_blocks", coarsen_blocks),
        convergence=_choice("convergence", convergence, "static", "dynamic"),
        stencil=_choice("stencil", stencil, "auto", "off"),
        decouple=_count("decouple", decouple, least=1),
        burst=_choice("burst", burst, "auto", "memcpy", "loop"),
        fast_math=bool(fast_math),
        bram=_count("bram", bram),
        uram=_count("uram", uram),
        lutram=_count("lutram", lutram),
        dsp=_count("dsp", dsp),
        lut=_count("lut", lut, least=1),
        part=os.fspath(part),
        clock=clock,
        grid=_sizes("grid", grid),
        arguments=_as_text(arguments or {}),
    )
    source = _source(path_or_source)
    return Design(source, compile_source(source, options), arguments)


class Design:
    """A translated kernel, as `translate` returns it.

    The methods take the kernel's arguments as keywords. Names that cannot be keywords, such as
    `params.data` or a parameter called `grid`, go in a mapping before them. What is left out
    comes from the `grid` and `arguments` that `translate` was given.
    """

    def __init__(
        self, source: Source, translation: Translation, typical: Mapping[str, object] | None = None
    ) -> None:
        self._source, self._translation = source, translation
        self._rig = Rig(source, translation)
        self._typical = dict(typical or translation.options.arguments)

    def __repr__(self) -> str:
        return f"<fcuda design '{self.top}'>"

    @raised_limits()
    def _repr_html_(self) -> str:
        """In Jupyter, a design shows the page of `fcuda explain`."""
        program = load_program(self._source, self._translation.options, Log())
        return as_frame(explain(Record(program, self._translation)))

    @property
    def code(self) -> str:
        """The Vitis HLS C++."""
        return self._translation.code

    @property
    def top(self) -> str:
        """The name of the function that runs a whole grid."""
        return self._translation.top

    @property
    def report(self) -> dict[str, Any]:
        """What `fcuda translate --report` writes."""
        return self._translation.report

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """Each optimisation that was applied, or the reason why it was not."""
        return tuple(self._translation.log.remarks)

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return self._translation.warnings

    @raised_limits()
    def estimate(
        self,
        arguments: Mapping[str, object] | None = None,
        /,
        *,
        grid: Sizes | None = None,
        **named: object,
    ) -> dict[str, Any]:
        """Estimated cycles and resources for a launch, in the form of the report's `estimate`."""
        translation, options = self._translation, self._translation.options
        given = _as_text(self._given(arguments, named))
        options = replace(options, grid=_sizes("grid", grid) or options.grid, arguments=given)
        options = check_launch(translation.source_kernel, options, Log())
        estimate = partial(estimate_design, translation.kernel, translation.listing, options)
        return with_deep_stack(estimate).as_dict()

    @raised_limits()
    def simulate(
        self,
        arguments: Mapping[str, object] | None = None,
        /,
        *,
        grid: Sizes | None = None,
        block: Sizes | None = None,
        **named: object,
    ) -> dict[str, NDArray[Any]]:
        """Run the design on these arrays, which stay as they are, and return every buffer."""
        launch = self._rig.launch(_sizes("grid", grid), _sizes("block", block))
        return self._rig.simulate(launch, self._given(arguments, named))

    @raised_limits()
    def verify(
        self,
        arguments: Mapping[str, object] | None = None,
        /,
        *,
        grid: Sizes | None = None,
        block: Sizes | None = None,
        design: PathName | None = None,
        reference: Literal["cpu", "gpu"] = "cpu",
        seed: int = 0,
        tolerance: float | None = None,
        timeout: int = DEFAULT_SECONDS,
        **named: object,
    ) -> Verification:
        """Run the CUDA source and the design, and compare. Buffers left out get random data.

        `design` is an edited copy of `code`, as a path or as text, to check in its place.
        """
        if reference not in ("cpu", "gpu"):
            raise Refusal("option", f"reference must be 'cpu' or 'gpu', not {reference!r}")
        if tolerance is not None and not 0 <= tolerance < math.inf:
            raise Refusal("option", f"tolerance must be 0 or more, not {tolerance!r}")
        _count("seed", seed)
        _count("timeout", timeout, least=1)
        rig = self._rig
        launch = rig.launch(_sizes("grid", grid), _sizes("block", block))
        simulator = rig.simulator if design is None else rig.simulator_of(_source(design))
        given = self._given(arguments, named)
        sample = rig.sample(launch, given, seed, timeout)
        tolerance = rig.tolerance if tolerance is None else tolerance
        on_gpu, twice = reference == "gpu", design is not None
        return check_design(rig.reference, simulator, sample, tolerance, on_gpu=on_gpu, twice=twice)

    @raised_limits()
    def write_project(
        self,
        folder: PathName,
        arguments: Mapping[str, object] | None = None,
        /,
        *,
        grid: Sizes | None = None,
        block: Sizes | None = None,
        banks: Mapping[str, str] | None = None,
        seed: int = 0,
        force: bool = False,
        **named: object,
    ) -> list[str]:
        """Write a Vitis HLS project whose test bench runs this launch. Returns any warnings."""
        _count("seed", seed)
        launch = self._rig.launch(_sizes("grid", grid), _sizes("block", block))
        component = make_component(self._rig, launch, self._given(arguments, named), seed)
        return write_project(Path(folder), [component], banks or {}, force=force)

    def _given(
        self, arguments: Mapping[str, object] | None, named: Mapping[str, object]
    ) -> dict[str, object]:
        return {**self._typical, **(arguments or {}), **named}


def _source(path_or_text: PathName) -> Source:
    if isinstance(path_or_text, str) and ("{" in path_or_text or "\n" in path_or_text):
        return decode("<source>", path_or_text.encode(errors="replace"))
    return read_source(Path(path_or_text))


def _several(values: Iterable[Any]) -> tuple[Any, ...]:
    """A lone string is one value, not many letters."""
    return (values,) if isinstance(values, str | os.PathLike) else tuple(values)


def _choice(name: str, value: Word | None, *words: str) -> Word | None:
    if value is not None and value not in words:
        raise Refusal("option", f"{name} must be one of {', '.join(words)}, not {value!r}")
    return value


def _coarsening(value: int | str | None) -> Coarsening | None:
    try:
        return None if value is None else Coarsening.parse(str(value))
    except ValueError as error:
        raise Refusal("option", f"coarsen: {error}") from None


def _count(name: str, value: object, least: int = 0) -> int | None:
    if value is None:
        return None
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise Refusal("option", f"{name} takes whole numbers of {least} or more, not {value!r}")
    return int(value)


def _sizes(name: str, value: Sizes | None) -> Dim3 | None:
    if value is None:
        return None
    sizes = list(value) if isinstance(value, Iterable) else [value]
    if not 1 <= len(sizes) <= 3:
        raise Refusal("option", f"{name} has one to three sizes, not {len(sizes)}")
    x, y, z = (*(_count(name, size, least=1) or 1 for size in sizes), 1, 1)[:3]
    return x, y, z


def _as_text(arguments: Mapping[str, object]) -> dict[str, str]:
    """The scalars among them, as the command line would give them."""
    return {
        name: str(int(value) if isinstance(value, bool) else value)
        for name, value in arguments.items()
        if isinstance(value, str | numbers.Real)
    }
