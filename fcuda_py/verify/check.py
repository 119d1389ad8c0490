"""The verdict on a design: does it leave the same memory as its CUDA source?"""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fcuda_py.verify.arrays import from_memory
from fcuda_py.verify.compare import Mismatch, compare, pair_alike, zeros_of_other_sign
from fcuda_py.verify.latitudes import Latitude, changed_buffers, latitudes
from fcuda_py.verify.launch import Fault
from fcuda_py.verify.layout import Bytes, Memory, Signature
from fcuda_py.verify.reference import Reference
from fcuda_py.verify.sample import Sample, buffers_in
from fcuda_py.verify.simulator import Simulator, Way

_SLOWDOWN, _LEAST_SECONDS = 200, 4  # a design may take this many times the reference's time
_SHOWS_ONLY = {
    Way.OVERLAPPED: "this shows only where a dataflow or dependence pragma lets work overlap",
    Way.TWICE: "this shows only in a second launch: does a static variable keep its value?",
}

Verdict = Literal["match", "mismatch", "inconclusive"]
_GRAVITY = {"match": 0, "inconclusive": 1, "mismatch": 2}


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


class _Run(NamedTuple):
    """The verdict on one run of the design."""

    verdict: Verdict
    findings: list[str]
    mismatches: list[Mismatch]
    memory: Memory


def check_design(
    reference: Reference,
    simulator: Simulator,
    sample: Sample,
    tolerance: float,
    *,
    on_gpu: bool = False,
    twice: bool = False,
) -> Verification:
    """Run the design and judge it. The CPU tells what may differ, even if `on_gpu`."""
    start = time.monotonic()
    allowed = latitudes(reference, sample, tolerance)
    seconds = _LEAST_SECONDS * reference.seconds + _SLOWDOWN * (time.monotonic() - start)
    if on_gpu:
        sample = replace(sample, expected=reference.run_on_gpu(sample.launch, sample.inputs))

    runs: list[_Run] = []
    ways = {Way.IN_TURN: True, Way.OVERLAPPED: simulator.overlaps, Way.TWICE: twice}
    for way in (way for way, wanted in ways.items() if wanted):
        try:
            actual = simulator.run(sample.launch, sample.inputs, seconds, way)
        except Fault as fault:
            runs.append(_Run("mismatch", [f"the design {fault}"], [], {}))
        else:
            runs.append(_judge(reference, sample, allowed, actual))
        if runs[-1].verdict == "mismatch":
            if way in _SHOWS_ONLY:
                runs[-1].findings.append(_SHOWS_ONLY[way])
            break
    verdict, findings, mismatches, actual = max(runs, key=lambda run: _GRAVITY[run.verdict])

    warnings = [latitude.explain(name) for name, latitude in allowed.items() if latitude.cause]
    warnings += simulator.warnings
    memories = sample.inputs, sample.expected, actual
    before, wanted, got = (_arrays(memory, reference.signature, sample) for memory in memories)
    outcome = tuple(findings), tuple(warnings), tuple(mismatches)
    return Verification(verdict, *outcome, before, wanted, got, sample.notes)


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
    reference: Reference, sample: Sample, allowed: dict[str, Latitude], actual: Memory
) -> _Run:
    signature, mismatches = reference.signature, []
    for name, latitude in allowed.items():
        states = sample.inputs[name], sample.expected[name], actual[name]
        if mismatch := latitude.mismatch(name, signature.buffers[name].element, *states):
            mismatches.append(_from_pointer(mismatch, signature, sample))

    def run(verdict: Verdict, *findings: object) -> _Run:
        return _Run(verdict, list(map(str, findings)), mismatches, actual)

    if certain := [m for m in mismatches if not allowed[m.buffer].open]:
        return run("mismatch", *certain)
    if mismatches:
        remedy = "; if its data must have a structure, give real data" if sample.random else ""
        return run("inconclusive", *mismatches, f"the source has no single result{remedy}")
    for a, b in ((a, b) for a, latitude in allowed.items() for b in latitude.partners):
        if not pair_alike(signature, a, b, sample.expected, actual):
            finding = f"'{a}' and '{b}' hold the source's elements, but pair them otherwise"
            return run("inconclusive", finding)
    if not (changed := changed_buffers(reference, sample.inputs, sample.expected)):
        finding = "the kernel changed no buffer, so this run proves nothing; check --grid and --arg"
        return run("inconclusive", finding)
    return run("match", *(_summary(signature, sample, n, allowed[n], actual[n]) for n in changed))


def _summary(
    signature: Signature, sample: Sample, name: str, latitude: Latitude, actual: Bytes
) -> str:
    element, expected = signature.buffers[name].element, sample.expected[name]
    change = compare(name, element, sample.inputs[name], expected)
    assert change is not None
    floats = [leaf for leaf in element.leaves if leaf.is_float]
    within = f"within {latitude.tolerance:g}" if latitude.tolerance and floats else "exactly"
    if latitude.unordered:
        within += " but for its order"
    elif not latitude.tolerance and (zeros := zeros_of_other_sign(element, expected, actual)):
        within = f"but for the sign of {zeros} of its zeros"
    nans = sum(np.isnan(f.numbers(element.view(expected, f))).sum() for f in floats)
    caveat = f"; {nans} are NaN, which shows little" if nans else ""
    return f"'{name}' agrees {within} ({change.count} of its {change.total} values changed{caveat})"
