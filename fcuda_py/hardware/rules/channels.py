"""In a dataflow region, each channel and each bundle has one writing task and one reading task."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from fcuda_py.hardware.model.banking import banks_of, is_registers
from fcuda_py.hardware.model.steps import (
    Block,
    Memcpy,
    Pipeline,
    ScheduledDesign,
    Sequence,
    Step,
    Straight,
    all_steps,
    sequences,
    statements,
)
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.directives import Interface
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.statements import Label

_Use = tuple[Array, tuple[int, ...], bool]


@dataclass
class _Channel:
    array: Array
    name: str
    readers: dict[Step, None] = field(default_factory=dict)
    writers: dict[Step, None] = field(default_factory=dict)


def check_channels(design: ScheduledDesign) -> Iterator[Diagnostic]:
    module = design.target.module
    for region, function in _regions(design.top, module.top.label):
        uses = {task: list(_uses(design, task)) for task in region.steps}
        for channel in _channels(uses, module.interfaces):
            yield from _check(design, region, channel)
        local = module.locals[function]
        yield from _check_outside(region, (c for c in _channels(uses, {}) if c.array not in local))


def _regions(sequence: Sequence, function: Label) -> Iterator[tuple[Sequence, Label]]:
    """Each dataflow region, with the function that it stands in."""
    if sequence.dataflow:
        yield sequence, function
    for step in sequence.steps:
        owner = step.scope.label if isinstance(step, Block) and step.callee else function
        for inner in sequences(step):
            yield from _regions(inner, owner)


def _channels(
    uses: Mapping[Step, list[_Use]], bundled: Mapping[Array, Interface]
) -> list[_Channel]:
    channels: dict[Hashable, _Channel] = {}
    for task, own in uses.items():
        for array, position, is_store in own:
            key: Hashable = array, position
            shown = position if array.space is Space.STREAM else ()
            name = f"'{array.name}{''.join(f'[{i}]' for i in shown)}'"
            if array in bundled:
                key = bundled[array].bundle
                name = f"the bundle '{key}'"
            channel = channels.setdefault(key, _Channel(array, name))
            (channel.writers if is_store else channel.readers)[task] = None
    return list(channels.values())


def _uses(design: ScheduledDesign, task: Step) -> Iterator[_Use]:
    """Each array that it reads or writes, with the bank, or the place in an array of streams."""
    for step in all_steps(Sequence((task,), (0,))):
        if isinstance(step, Memcpy):
            yield step.copy.source, (), False
            yield step.copy.target, (), True
        elif isinstance(step, Straight | Pipeline):
            reached = dict.fromkeys(
                (a.array, banks_of(a, design.target.module.storage_of(a.array)), a.is_store)
                for a in step.circuit.accesses
                if a.array.space is not Space.STREAM or not any(i.terms for i in a.index)
            )
            for array, banks, is_store in reached:
                yield from ((array, bank, is_store) for bank in itertools.product(*banks))


def _check(design: ScheduledDesign, region: Sequence, channel: _Channel) -> Iterator[Diagnostic]:
    array, storage = channel.array, design.target.module.storage_of(channel.array)
    writers, readers = list(channel.writers), list(channel.readers)
    is_memory = array.space not in (Space.GLOBAL, Space.STREAM)
    if is_memory:
        are_calls = all(isinstance(task, Block) for task in (*writers, *readers))
        if array.space is Space.ROM or is_registers(array, storage):
            return
        if storage.partitions and not are_calls:
            return  # Vitis regroups loose code, and may then give each bank one owner
        readers = [task for task in readers if task not in writers]
        if storage.type == "ram_1wnr" or array.space is Space.ARGUMENT:
            readers = readers[:1]
    for verb, tasks in (("writes", writers), ("reads", readers)):
        if len(tasks) > 1:
            first, second = (statements(task)[0].loc for task in tasks[:2])
            message = (
                f"this task {verb} {channel.name}, and so does the one at line {first.line}: "
                f"dataflow allows only one"
            )
            yield Diagnostic("error", "shared-channel", message, second)
    order = region.steps.index
    is_local = is_memory and array.space is not Space.ARGUMENT
    if is_local and writers and readers and order(readers[0]) < order(writers[0]):
        message = f"this task writes {channel.name} after an earlier task has read it"
        yield Diagnostic("error", "dataflow-feedback", message, statements(writers[0])[0].loc)


def _check_outside(region: Sequence, channels: Iterable[_Channel]) -> Iterator[Diagnostic]:
    """What the region does not declare must not take data from one of its tasks to a later one."""
    order = region.steps.index
    for channel in (c for c in channels if c.writers):
        writer, name = next(iter(channel.writers)), channel.array.name
        later = (task for task in channel.readers if order(task) > order(writer))
        if not (reader := next((task for task in later if task not in channel.writers), None)):
            continue
        fault = f"this task reads '{name}' after the one at line {statements(writer)[0].loc.line}"
        if channel.array.space is Space.GLOBAL:
            # Only a warning, since one of AMD's examples does it, with a stream to keep the order.
            message = f"{fault} writes it: an m_axi argument's reader must come before its writer"
        else:
            message = f"{fault} writes it: declare a channel inside its dataflow region"
        yield Diagnostic("warning", "dataflow-form", message, statements(reader)[0].loc)
