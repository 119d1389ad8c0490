"""Test data that needs no harness: seeded random buffers, as long as the kernel needs them.

Data may be an index or a trip count, or go under a square root. So we try ever tamer ranges of
values, and take the first on which the kernel ends well. A buffer grows until the kernel stays
inside it, and is then cut after the last element that was touched.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Loc
from fcuda_py.verify.launch import Endless, Fault, Launch
from fcuda_py.verify.layout import Buffer, Bytes, Leaf, Memory
from fcuda_py.verify.reference import Outcome, Reference

MAX_BUFFER_BYTES = 1 << 28
_FIRST_ELEMENTS = 4096
_GROWTH = 4
_FIRST_TRY_PARTS = 5


@dataclass(frozen=True)
class _Range:
    integers: tuple[int, int]
    reals: tuple[float, float]

    def __str__(self) -> str:
        return "integers from {} to {} and floats from {} to {}".format(*self.integers, *self.reals)


_RANGES = (
    _Range((-255, 255), (-2, 2)),
    _Range((0, 31), (0.125, 1)),
    _Range((1, 3), (0.125, 1)),
    _Range((0, 1), (0.125, 1)),
)


@dataclass(frozen=True)
class Sample:
    """One launch, and what the CUDA source makes of it."""

    launch: Launch
    inputs: Memory
    expected: Memory
    random: tuple[str, ...]  # the buffers that we filled
    notes: tuple[str, ...] = ()


class _Flaws(NamedTuple):
    """Why a run that ends well may show little. The worst comes first."""

    idle: bool
    nans: int

    def __str__(self) -> str:
        return "changes no buffer" if self.idle else "gives NaNs"


def make_sample(reference: Reference, launch: Launch, given: Memory, seed: int) -> Sample:
    buffers = reference.signature.buffers
    random = tuple(n for n, b in buffers.items() if n not in given and not b.initialised)
    fixed = reference.signature.variables() | given
    ranges = _RANGES if random else _RANGES[:1]
    # One zero among a generator's seeds can make a loop endless, so the first tries are short.
    limits = [max(reference.seconds // _FIRST_TRY_PARTS, 1)] * bool(random) + [reference.seconds]
    faults: dict[_Range, Fault] = {}
    for seconds in dict.fromkeys(limits):
        found: list[tuple[_Flaws, Sample]] = []
        for values in (r for r in ranges if r not in faults or isinstance(faults[r], Endless)):
            try:
                inputs, outcome = _grow(reference, launch, fixed, random, values, seed, seconds)
            except Fault as fault:
                faults[values] = fault
                continue
            sample = _trimmed(reference, Sample(launch, inputs, outcome.memory, random), outcome)
            if values is not ranges[0]:
                why = found[0][0] if found else faults[ranges[0]]
                note = f"on wider random data the kernel {why}; this data has {values}"
                sample = replace(sample, notes=(note,))
            found.append((flaws := _flaws(reference, sample), sample))
            if not any(flaws):
                break
        if found:
            return min(found, key=lambda pair: pair[0])[1]
    raise _refusal(reference, random, faults[ranges[-1]])


def _refusal(reference: Reference, random: tuple[str, ...], fault: Fault) -> Refusal:
    notes = ["check --grid, --block and --arg"]
    outgrown, _ = fault.outgrown or ("", 0)
    blames_random = bool(random) and (not outgrown or outgrown in random)
    if blames_random:
        notes.append(
            f"if its data must have a structure, give it as in --arg {random[0]}=@file.npy"
        )
    message = f"on {'random' if blames_random else 'this'} data the kernel {fault}"
    return Refusal("reference-run", message, Loc(reference.code.source), *notes)


def _grow(
    reference: Reference,
    launch: Launch,
    given: Memory,
    random: tuple[str, ...],
    values: _Range,
    seed: int,
    seconds: int,
) -> tuple[Memory, Outcome]:
    buffers = reference.signature.buffers
    inputs = dict(given)
    for name in random:
        buffer = buffers[name]
        guess = min(
            max(launch.threads, _FIRST_ELEMENTS) * buffer.element.size, MAX_BUFFER_BYTES // 16
        )
        inputs[name] = _fill(name, buffer, len(buffer.declared or b"") or guess, values, seed)
    while True:
        try:
            return inputs, reference.run(launch, inputs, seconds=seconds)
        except Fault as fault:
            name, needed = fault.outgrown or ("", 0)
            if name not in random or buffers[name].declared or needed <= 0:
                raise
            if needed > MAX_BUFFER_BYTES:
                index = (needed - 1) // buffers[name].element.size
                limit = f"random buffers end at {MAX_BUFFER_BYTES >> 20} MB"
                raise Fault(
                    f"goes out of bounds: it touches element {index} of '{name}'", limit
                ) from None
            size = min(needed * _GROWTH, MAX_BUFFER_BYTES)
            inputs[name] = _fill(name, buffers[name], size, values, seed)


def _fill(name: str, buffer: Buffer, size: int, values: _Range, seed: int) -> Bytes:
    """At least `size` bytes. More of them begin with the same ones."""
    element = buffer.element
    memory = np.zeros(-(-size // element.size) * element.size, np.uint8)
    for position, leaf in enumerate(element.leaves):
        generator = np.random.default_rng([seed, zlib.crc32(name.encode()), position])
        view = element.view(memory, leaf)
        view[:] = leaf.stored(_scaled(leaf, generator.random(view.shape), values))
    return memory


def _scaled(leaf: Leaf, unit: NDArray[np.float64], values: _Range) -> NDArray[Any]:
    if leaf.is_float:
        return values.reals[0] + unit * (values.reals[1] - values.reals[0])
    if leaf.dtype.kind == "b":
        return unit < 0.5
    if leaf.enumerators:
        choices = np.array(list(leaf.enumerators.values()))
        return np.take(choices, (unit * len(choices)).astype(np.int64))
    limits = np.iinfo(leaf.dtype)
    low, high = max(values.integers[0], limits.min), min(values.integers[1], limits.max)
    return low + (unit * (high + 1 - low)).astype(np.int64)


def _trimmed(reference: Reference, sample: Sample, outcome: Outcome) -> Sample:
    inputs, expected = dict(sample.inputs), dict(sample.expected)
    for name in sample.random:
        if (buffer := reference.signature.buffers[name]).declared is None:
            # The C library writes through pointers too, unseen by the simulator.
            changed = np.flatnonzero(inputs[name] != expected[name])
            end = max(outcome.touched[name], int(changed[-1]) + 1 if changed.size else 0)
            end += -end % buffer.element.size
            inputs[name], expected[name] = inputs[name][:end], expected[name][:end]
    return Sample(sample.launch, inputs, expected, sample.random)


def _flaws(reference: Reference, sample: Sample) -> _Flaws:
    nans = sum(
        int(np.isnan(leaf.numbers(buffer.element.view(sample.expected[name], leaf))).sum())
        for name, buffer in reference.signature.buffers.items()
        for leaf in buffer.element.leaves
        if leaf.is_float
    )
    idle = all(np.array_equal(sample.inputs[n], after) for n, after in sample.expected.items())
    return _Flaws(idle, nans)
