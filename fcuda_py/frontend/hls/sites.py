"""Pragmas, the braces that they stand in, and what they ask of a loop, an array or a port."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from fcuda_py.frontend.memory.addresses import Block
from fcuda_py.frontend.semantics.entities import Scope, Value
from fcuda_py.frontend.semantics.types import Type
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.nodes import Node
from fcuda_py.ir.directives import Dependence, Interface, Partition, Schedule, Storage
from fcuda_py.ir.expressions import Array
from fcuda_py.ir.hls_design import Directive
from fcuda_py.ir.source import Loc

_DIRECTIONS: tuple[Literal["raw", "war", "waw"], ...] = ("raw", "war", "waw")
_MEMORIES: tuple[Literal["bram", "lutram", "uram"], ...] = ("bram", "lutram", "uram")
_RAMS = ("ram_1p", "ram_1wnr", "ram_2p", "ram_s2p", "ram_t2p", "rom_1p", "rom_2p", "rom_np")


@dataclass(frozen=True)
class Invocation:
    arguments: tuple[tuple[Value, Type], ...]  # each with the type of its parameter
    result: Type


@dataclass(eq=False)
class Site:
    """The body of one loop or of one call, or any other block."""

    kind: Literal["function", "loop", "block"]
    body: Node | None
    owner: Node | None = None  # the loop
    directives: list[int] = field(default_factory=list)  # their places among all of the design's
    declared: list[Block] = field(default_factory=list)  # here, or in a site within
    parameters: tuple[nodes.Variable, ...] = ()  # of a function
    dataflow_scope: Scope | None = None  # if it is a dataflow region
    calls: dict[Loc, Invocation] = field(default_factory=dict)  # those that stand directly in it


def _positive(directive: Directive, option: str) -> int | None:
    number = directive.numbers.get(option)
    return number if number and number > 0 else None


def schedule_from(directives: Iterable[Directive]) -> Schedule:
    """What the pragmas of one loop or function ask of it."""
    schedule = Schedule()
    for directive in directives:
        match directive.name:
            case "pipeline" if directive.is_on:
                asked = _positive(directive, "ii")
                schedule = replace(schedule, pipeline=asked or 1, timing_first=not asked)
            case "pipeline":
                schedule = replace(schedule, pipeline="off")
            case "unroll" if directive.is_on and directive.place == "loop":
                factor = _positive(directive, "factor")
                if factor or directive.options.keys() <= {"skip_exit_check", "off"}:
                    schedule = replace(schedule, unroll=factor or "full")
            case "loop_tripcount" if (most := directive.numbers.get("max", -1)) >= 0:
                schedule = replace(schedule, trips=(directive.numbers.get("min", 0), most))
            case "loop_flatten":
                schedule = replace(schedule, flatten=directive.is_on)
            case "dataflow":
                schedule = replace(schedule, dataflow=True)
            case "dependence":
                claims = (*schedule.dependences, *_dependences(directive))
                schedule = replace(schedule, dependences=claims)
    return schedule


def _dependences(directive: Directive) -> list[Dependence]:
    distance = _positive(directive, "distance") if directive.choice("dependent", "true") else None
    if directive.choice("dependent", "true") and not distance:
        return []
    direction = next((d for d in _DIRECTIONS if directive.choice("direction", d)), None)
    within = bool(directive.choice("type", "intra"))
    return [Dependence(array, distance, direction, within) for array in directive.subject or ()]


def with_directive(storage: Storage, array: Array, directive: Directive) -> Storage:
    """The storage of an array, after one more pragma on it."""
    match directive.name:
        case "array_partition" | "array_reshape" if directive.is_on:
            return with_partitions(storage, _partitions(array, directive))
        case "bind_storage" | "resource" | "interface":
            keys = ("type", "impl", "core", "storage_type", "storage_impl")
            text = " ".join(directive.options.get(key, "") for key in keys).lower()
            type = next((ram for ram in _RAMS if ram in text), storage.type)
            impl = next((memory for memory in _MEMORIES if memory in text), storage.impl)
            is_fifo = "fifo" in text or bool(directive.choice("mode", "ap_fifo", "axis"))
            return replace(storage, type=type, impl=impl, fifo=storage.fifo or is_fifo)
        case "stream":
            is_fifo = directive.is_on and not directive.choice("type", "pipo", "shared", "unsync")
            return replace(storage, depth=_positive(directive, "depth"), fifo=is_fifo)
    return storage


def with_partitions(storage: Storage, added: Iterable[Partition]) -> Storage:
    """Of two splits of one dimension, the finer stays."""
    by_banks = sorted((*storage.partitions, *added), key=lambda partition: partition.banks)
    finest = {partition.dimension: partition for partition in by_banks}
    return replace(storage, partitions=tuple(finest[d] for d in sorted(finest)))


def _partitions(array: Array, directive: Directive) -> list[Partition]:
    """A callee may see only the last dimensions of its caller's array."""
    rank, number = len(array.shape), directive.numbers.get("dim", 1)
    first = max(rank - directive.rank, 0)
    dimensions = range(first, rank) if number == 0 else range(rank)[first + number - 1 :][:1]
    factor, reshape = _positive(directive, "factor"), directive.name == "array_reshape"
    kind = directive.choice("type", "block", "cyclic")
    if number < 0 or (kind and not factor):
        return []
    found = []
    for dimension in dimensions:
        extent = array.shape[dimension] or math.inf
        if factor and kind and factor < extent:
            split = Partition(dimension, "block" if kind == "block" else "cyclic", factor, reshape)
            if factor > 1 and (kind == "cyclic" or extent < math.inf):
                found.append(split)
        elif array.shape[dimension]:
            found.append(Partition(dimension, "complete", array.shape[dimension], reshape))
    return found


def interface_from(directives: Iterable[Directive]) -> Interface:
    """The m_axi port that these pragmas describe, or the default one."""
    usual = Interface("gmem")
    directive = next((d for d in directives if d.choice("mode", "m_axi")), None)
    if not directive:
        return usual
    return Interface(
        directive.options.get("bundle", usual.bundle) + directive.options.get("channel", ""),
        directive.numbers.get("depth"),
        _positive(directive, "latency"),
        directive.numbers.get("max_widen_bitwidth"),
        _positive(directive, "max_read_burst_length") or usual.read_burst,
        _positive(directive, "max_write_burst_length") or usual.write_burst,
        _positive(directive, "num_read_outstanding") or usual.reads_outstanding,
        _positive(directive, "num_write_outstanding") or usual.writes_outstanding,
    )
