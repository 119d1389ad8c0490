"""The verdict on a design: does it leave the same memory as its CUDA source?

The source runs twice, the second time with its threads and blocks in the opposite order. Where
the two runs differ, the source has more than one right result, and the design is held to less.
"""

from __future__ import annotations

import re
import time
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fcuda_py.verify.compare import Mismatch, compare, sorted_elements
from fcuda_py.verify.inputs import Sample
from fcuda_py.verify.launch import Fault
from fcuda_py.verify.layout import Bytes, Element, Memory
from fcuda_py.verify.reference import Reference
from fcuda_py.verify.simulator import Simulator, Way

LOOSE_TOLERANCE = 1e-4

# Functions that no two math libraries round alike, and reductions whose order CUDA leaves open.
_INEXACT = re.compile(
    r"(__|h2?)?(a?(sin|cos|tan)(h|pi|2)?|sincos(pi)?|(exp|log)(2|10|m1|1p)?|pow|r?cbrt|f?rsqrt(_rn)?"
    r"|erfc?(x|inv)?|normcdf(inv)?|[lt]gamma|r?hypot|r?norm[34]d|fdivide|normalize)f?"
    r"|cuC(abs|div|fma)f?"
)
_SLOWDOWN, _LEAST_SECONDS = 200, 4  # a design may take this many times the reference's time
_SHOWS_ONLY = {
    Way.OVERLAPPED: "this shows only where a dataflow or dependence pragma lets work overlap",
    Way.TWICE: "this shows only in a second launch: does a static variable keep its value?",
}

Verdict = Literal["match", "mismatch", "inconclusive"]


@dataclass(frozen=True)
class Verification:
    """The result of one check. It is true only if the design matched."""

    verdict: Verdict
    findings: tuple[str, ...]  # what went wrong, or what was shown
    warnings: tuple[str, ...]
    mismatches: tuple[Mismatch, ...]
    inputs: dict[str, NDArray[Any]]
    expected: dict[str, NDArray[Any]]  # the source's buffers
    actual: dict[str, NDArray[Any]]  # the design's; empty if it did not come to its end
    notes: tuple[str, ...] = ()  # on the data that was used

    def __bool__(self) -> bool:
        return self.verdict == "match"

    def __str__(self) -> str:
        lines = [f"note: {note}" for note in self.notes]
        lines += [f"warning: {warning}" for warning in self.warnings]
        return "\n".join(lines + [f"{self.verdict}: {finding}" for finding in self.findings])


@dataclass(frozen=True)
class Latitude:
    """How a buffer may differ from the reference's."""

    tolerance: float
    cause: str = ""  # why the source has several results
    unordered: bool = False  # it holds the same elements in any order
    open: bool = False  # the source's own results are further apart than any of this allows

    def mismatch(
        self, name: str, element: Element, expected: Bytes, actual: Bytes
    ) -> Mismatch | None:
        if self.unordered:
            expected, actual = (sorted_elements(element, m) for m in (expected, actual))
        return compare(name, element, expected, actual, self.tolerance)

    def explain(self, name: str) -> str:
        text = f"in the CUDA source, '{name}' depends on {self.cause}"
        if self.open:
            return text
        if self.unordered:
            return f"{text}, so its elements are compared in any order"
        return f"{text}, so it is compared within {self.tolerance:g}"


def default_tolerance(reference: Reference, fast_math: bool) -> float:
    inexact = any(_INEXACT.fullmatch(word) for word in reference.code.outside_names)
    return LOOSE_TOLERANCE if inexact or fast_math else 0.0


def latitudes(reference: Reference, sample: Sample, tolerance: float) -> dict[str, Latitude]:
    buffers = reference.signature.buffers
    found = dict.fromkeys(buffers, Latitude(tolerance))
    other = _rerun(reference, sample, backwards=True)
    if not (unsettled := changed_buffers(reference, sample.expected, other)):
        return found
    undefined = changed_buffers(
        reference, sample.expected, _rerun(reference, sample, backwards=False)
    )
    for name in unsettled:
        cause = (
            "uninitialised shared memory or an absent lane" if name in undefined else "thread order"
        )
        loose = max(tolerance, LOOSE_TOLERANCE)
        for latitude in (Latitude(loose, cause), Latitude(tolerance, cause, unordered=True)):
            if other and not latitude.mismatch(
                name, buffers[name].element, sample.expected[name], other[name]
            ):
                break
        else:
            latitude = Latitude(tolerance, cause, open=True)
        found[name] = latitude
    return found


def _rerun(reference: Reference, sample: Sample, backwards: bool) -> Memory:
    """Empty if the kernel now goes astray."""
    try:
        return reference.run(sample.launch, sample.inputs, backwards=backwards, junk=True).memory
    except Fault:
        return {}


def changed_buffers(reference: Reference, before: Memory, after: Memory) -> list[str]:
    return [
        name
        for name, buffer in reference.signature.buffers.items()
        if not after or compare(name, buffer.element, before[name], after[name])
    ]


def check_design(
    reference: Reference,
    simulator: Simulator,
    sample: Sample,
    tolerance: float,
    *,
    on_gpu: bool = False,
    twice: bool = False,
) -> Verification:
    """The CPU tells what may differ, even where a GPU gives the expected results."""
    start = time.monotonic()
    allowed = latitudes(reference, sample, tolerance)
    seconds = _LEAST_SECONDS * reference.seconds + _SLOWDOWN * (time.monotonic() - start)
    if on_gpu:
        sample = replace(sample, expected=reference.run_on_gpu(sample.launch, sample.inputs))

    buffers = reference.signature.buffers
    verdict: Verdict
    for way in [Way.IN_TURN, *[Way.OVERLAPPED] * simulator.overlaps, *[Way.TWICE] * twice]:
        try:
            actual = simulator.run(sample.launch, sample.inputs, seconds, way)
        except Fault as fault:
            actual, mismatches, verdict, findings = {}, [], "mismatch", [f"the design {fault}"]
        else:
            results = ((n, b.element, sample.expected[n], actual[n]) for n, b in buffers.items())
            mismatches = [m for result in results if (m := allowed[result[0]].mismatch(*result))]
            verdict, findings = _judge(reference, sample, allowed, mismatches)
        if verdict == "mismatch":
            findings += [_SHOWS_ONLY[way]] if way in _SHOWS_ONLY else []
            break

    def arrays(memory: Memory) -> dict[str, NDArray[Any]]:
        return {n: b.element.as_array(memory[n]) for n, b in buffers.items() if n in memory}

    warnings = [latitude.explain(name) for name, latitude in allowed.items() if latitude.cause]
    warnings += simulator.warnings
    stages = arrays(sample.inputs), arrays(sample.expected), arrays(actual)
    return Verification(
        verdict, tuple(findings), tuple(warnings), tuple(mismatches), *stages, sample.notes
    )


def _judge(
    reference: Reference, sample: Sample, allowed: dict[str, Latitude], mismatches: list[Mismatch]
) -> tuple[Verdict, list[str]]:
    if certain := [m for m in mismatches if not allowed[m.buffer].open]:
        return "mismatch", [str(mismatch) for mismatch in certain]
    if mismatches:
        remedy = "; if its data must have a structure, give real data" if sample.random else ""
        return "inconclusive", [*map(str, mismatches), f"the source has no single result{remedy}"]
    if not (changed := changed_buffers(reference, sample.inputs, sample.expected)):
        return "inconclusive", ["the kernel changed no buffer, so this run proves nothing; "
                                "check --grid and --arg"]  # fmt: skip
    return "match", [_summary(reference, sample, name, allowed[name]) for name in changed]


def _summary(reference: Reference, sample: Sample, name: str, latitude: Latitude) -> str:
    element = reference.signature.buffers[name].element
    change = compare(name, element, sample.inputs[name], sample.expected[name])
    assert change is not None
    floats = [leaf for leaf in element.leaves if leaf.is_float]
    within = f"within {latitude.tolerance:g}" if latitude.tolerance and floats else "exactly"
    within += " but for its order" * latitude.unordered
    nans = sum(np.isnan(f.numbers(element.view(sample.expected[name], f))).sum() for f in floats)
    caveat = f"; {nans} are NaN, which shows little" if nans else ""
    return f"'{name}' agrees {within} ({change.count} of its {change.total} values changed{caveat})"
