"""Test data that needs no harness: seeded random buffers, as long as the kernel needs them.

Data may be an index or a trip count, or go under a square root. So we try ever tamer ranges of
values, and take the first on which the kernel ends well. A buffer grows until the kernel stays
inside it, and is then cut after the last element that was touched.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Loc
from fcuda_py.verify.launch import Fault, Launch
from fcuda_py.verify.layout import Buffer, Bytes, Leaf, Memory
from fcuda_py.verify.reference import Outcome, Reference

MAX_BUFFER_BYTES = 1 << 28
_FIRST_ELEMENTS = 4096
_GROWTH = 4


@dataclass(frozen=True)
class _Range:
    integers: tuple[int, int]
    reals: tuple[float, float]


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


def make_sample(reference: Reference, launch: Launch, given: Memory, seed: int) -> Sample:
    buffers = reference.signature.buffers
    random = tuple(n for n, b in buffers.items() if n not in given and not b.initialised)
    fixed = reference.signature.variables() | given
    fallback: Sample | None = None
    fault: Fault | None = None
    for values in _RANGES if random else _RANGES[:1]:
        try:
            inputs, outcome = _grow(reference, launch, fixed, random, values, seed)
        except Fault as error:
            fault = error
            continue
        sample = _trimmed(reference, Sample(launch, inputs, outcome.memory, random), outcome)
        if fallback or not _has_nan(reference, sample.expected):
            return sample
        fallback = sample
    if fallback:
        return fallback
    notes = ["check --grid, --block and --arg"]
    if random:
        notes.append(
            f"if its data must have a structure, give it as in --arg {random[0]}=@file.npy"
        )
    data = "on random data" if random else "on this data"
    raise Refusal("reference-run", f"{data} the kernel {fault}", Loc(reference.code.source), *notes)


def _grow(
    reference: Reference,
    launch: Launch,
    given: Memory,
    random: tuple[str, ...],
    values: _Range,
    seed: int,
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
            return inputs, reference.run(launch, inputs)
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


def _has_nan(reference: Reference, memory: Memory) -> bool:
    return any(
        np.isnan(leaf.numbers(buffer.element.view(memory[name], leaf))).any()
        for name, buffer in reference.signature.buffers.items()
        for leaf in buffer.element.leaves
        if leaf.is_float
    )
