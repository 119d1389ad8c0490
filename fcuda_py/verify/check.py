"""The verdict on a design: does it leave the same memory as its CUDA source?"""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fcuda_py.verify.arrays import from_memory
from fcuda_py.verify.compare import Mismatch, compare
from fcuda_py.verify.latitudes import Latitude, changed_buffers, latitudes
from fcuda_py.verify.launch import Fault
from fcuda_py.verify.layout import Memory, Signature
from fcuda_py.verify.reference import Reference
from fcuda_py.verify.sample import Sample, buffers_in
from fcuda_py.verify.simulator import Simulator, Way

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
    ways = {Way.IN_TURN: True, Way.OVERLAPPED: simulator.overlaps, Way.TWICE: twice}
    for way in (way for way, wanted in ways.items() if wanted):
        try:
            actual = simulator.run(sample.launch, sample.inputs, seconds, way)
        except Fault as fault:
            actual, mismatches, verdict, findings = {}, [], "mismatch", [f"the design {fault}"]
        else:
            results = ((n, buffers[n].element, sample.expected[n], actual[n]) for n in allowed)
            found = [m for result in results if (m := allowed[result[0]].mismatch(*result))]
            mismatches = [_from_pointer(m, reference.signature, sample) for m in found]
            verdict, findings = _judge(reference, sample, allowed, mismatches)
        if verdict == "mismatch":
            findings += [_SHOWS_ONLY[way]] if way in _SHOWS_ONLY else []
            break

    warnings = [latitude.explain(name) for name, latitude in allowed.items() if latitude.cause]
    warnings += simulator.warnings
    before, wanted, got = (
        _arrays(memory, reference.signature, sample)
        for memory in (sample.inputs, sample.expected, actual)
    )
    return Verification(
        verdict,
        tuple(findings),
        tuple(warnings),
        tuple(mismatches),
        before,
        wanted,
        got,
        sample.notes,
    )


def _from_pointer(mismatch: Mismatch, signature: Signature, sample: Sample) -> Mismatch:
    """Count its index from the pointer, not from the start of the margin."""
    name = mismatch.buffer
    margin = sample.launch.margin(name) // signature.buffers[name].element.size
    return replace(mismatch, index=mismatch.index - margin)


def _arrays(memory: Memory, signature: Signature, sample: Sample) -> dict[str, NDArray[Any]]:
    """Each buffer from its pointer on, and as `NAME.margin` what lies below it."""
    found = {}
    for name, data in buffers_in(memory, signature, sample.launch, sample.lengths).items():
        element = signature.buffers[name].element
        found[name] = from_memory(element, data)
        if name in memory and (margin := sample.launch.margin(name)):
            found[f"{name}.margin"] = from_memory(element, memory[name][:margin])
    return found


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
    if latitude.unordered:
        within += " but for its order"
    nans = sum(np.isnan(f.numbers(element.view(sample.expected[name], f))).sum() for f in floats)
    caveat = f"; {nans} are NaN, which shows little" if nans else ""
    return f"'{name}' agrees {within} ({change.count} of its {change.total} values changed{caveat})"
