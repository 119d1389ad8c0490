"""Put the design together, once lowering has made arrays: streams, copies, and what pragmas ask."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from fcuda_py.frontend.hls.counting import count_loops
from fcuda_py.frontend.hls.extensions import MEMCPY, REQUEST
from fcuda_py.frontend.hls.library import BEAT, FIFO, LANES
from fcuda_py.frontend.hls.sites import (
    Site,
    interface_from,
    schedule_from,
    with_directive,
    with_partitions,
)
from fcuda_py.frontend.hls.top import Buffer, Top
from fcuda_py.frontend.hls.walk import DesignWalker
from fcuda_py.frontend.memory.addresses import Block, Leaf
from fcuda_py.frontend.memory.lowering import lower_memory
from fcuda_py.ir.build import int_value
from fcuda_py.ir.directives import Interface, Partition, Schedule, Storage
from fcuda_py.ir.effects import reads_memory
from fcuda_py.ir.expressions import Array, Binary, Call, Expr, Load, Space, Symbol, Var
from fcuda_py.ir.hls_design import Callee, Directive, Flow, HlsModule
from fcuda_py.ir.rewrite import distinct, find, rewrite, rewrite_expressions, subexpressions
from fcuda_py.ir.statements import Assign, Body, Copy, Declare, Request, Scope, Stmt, Store, While

_OTHER_MODES = ("ap_memory", "bram", "ap_fifo", "axis", "ap_none", "ap_vld", "ap_ovld", "ap_hs")
_LONGEST_OBJECT_COPY = 64  # elements that the copy of a struct moves at once


class Assembler:
    """Makes an `HlsModule` of what the walk has gathered."""

    def __init__(self, walker: DesignWalker, top: Top, flow: Flow) -> None:
        self._walker, self._top, self._flow = walker, top, flow
        self._directives = list(walker.directives)
        self._arrays: dict[Symbol, Array] = {}  # those that are replaced
        self._beats: set[Expr] = set()  # variables that hold the place of a burst's next word
        self._in_fabric: set[tuple[Expr, str]] = set()  # variables, and the operation bound
        self._ports: set[Symbol] = set()
        self._storage: dict[Array, Storage] = {}
        self._interfaces: dict[Array, Interface] = {}

    def assemble(self, scope: Scope, at_file_scope: list[Directive]) -> HlsModule:
        self._place_blocks()
        lowered = lower_memory((scope,), self._top.values)
        for block, members in lowered.symbols.items():
            for offset, symbol in members:
                self._classify(block, block.leaf_at.get(offset), symbol)
        self._read_probes(lowered.body)
        for stmt in find(lowered.body, Assign):
            if stmt.target.type.is_integer and not reads_memory(stmt.value):
                self._beats |= {stmt.target} if self._is_beat(stmt.value) else set()
        body = rewrite(rewrite_expressions(lowered.body, self._expression), self._statement)
        *before, top = distinct(count_loops(body))
        assert isinstance(top, Scope)
        own = [d for at, d in enumerate(self._directives) if at not in self._walker.in_library]
        return HlsModule(
            top=replace(top, body=(*before, *top.body)),
            flow=self._flow,
            arguments=dict(_arguments(self._top.values, lowered.symbols)),
            callees={
                label: Callee(label.name, self._schedule(site))
                for label, site in self._walker.calls.items()
            },
            storage=self._storage,
            interfaces=self._interfaces,
            locals={
                label: frozenset(
                    self._arrays.get(symbol, symbol)
                    for block in site.declared
                    for _, symbol in lowered.symbols.get(block, ())
                )
                for label, site in self._walker.calls.items()
            },
            directives=(*at_file_scope, *own),
            findings=tuple(self._walker.findings),
        )

    def _port_directives(self, name: str) -> list[Directive]:
        return [
            directive
            for directive in self._directives
            if directive.name == "interface" and directive.in_top
            if name in directive.options.get("port", "").split(",")
        ]

    def _place_blocks(self) -> None:
        for block in self._walker.device_variables:
            block.space = Space.SHARED if block.size else block.space
        for buffer in self._top.buffers:
            own = self._port_directives(buffer.block.name)
            by_default = self._flow == "vitis" and not any(
                d.choice("mode", *_OTHER_MODES) for d in own
            )
            asked = buffer.is_manual or any(d.choice("mode", "m_axi") for d in own)
            if (asked or by_default) and not buffer.is_stream:
                buffer.block.space, buffer.block.size = Space.GLOBAL, 0

    def _classify(self, block: Block, leaf: Leaf | None, symbol: Symbol) -> None:
        buffer = next((b for b in self._top.buffers if b.block is block), None)
        path = leaf.path if leaf else ()
        if buffer or block in self._top.values:
            self._ports.add(symbol)
        if FIFO in path:
            shape = leaf.shape if leaf else ()
            array = Array(block.name, symbol.type, shape, Space.STREAM, loc=block.loc)
            self._arrays[symbol] = array
            self._storage[array] = Storage(depth=self._walker.stream_depths.get(block) or None)
        elif isinstance(symbol, Array) and symbol.space is Space.GLOBAL:
            self._interfaces[symbol] = self._interface(block, buffer)
        elif isinstance(symbol, Array):
            is_vector = path[-1:] == (LANES,) and len(symbol.shape) == len(
                leaf.shape if leaf else ()
            )
            name = block.name if is_vector else symbol.name
            array = replace(symbol, name=name, space=Space.ARGUMENT if buffer else symbol.space)
            self._arrays[symbol] = array
            if is_vector:
                lanes = Partition(len(array.shape) - 1, "complete", array.shape[-1], reshape=True)
                self._storage[array] = with_partitions(Storage(), [lanes])

    def _interface(self, block: Block, buffer: Buffer | None) -> Interface:
        interface = interface_from(self._port_directives(block.name))
        if not buffer:
            return interface
        word = 8 << (buffer.element.size - 1).bit_length()
        return replace(interface, manual=buffer.is_manual, word_bits=word)

    def _read_probes(self, body: Body) -> None:
        for stmt in find(body, Assign):
            if (place := self._walker.probes.get(stmt.target)) is None:
                continue
            probed = stmt.value.array if isinstance(stmt.value, Load) else stmt.value
            array = self._arrays.get(probed, probed) if isinstance(probed, Var | Array) else None
            directive = self._directives[place]
            if directive.name == "bind_op" and directive.choice("impl", "fabric"):
                self._in_fabric.add((stmt.value, directive.options.get("op", "").lower()))
            if isinstance(array, Array):
                self._directives[place] = replace(
                    directive,
                    subject=(*(directive.subject or ()), array),
                    on_port=probed in self._ports,
                )
                if array.space is not Space.GLOBAL:
                    kept = self._storage.get(array) or Storage()
                    self._storage[array] = with_directive(kept, array, directive)

    def _schedule(self, site: Site) -> Schedule:
        return schedule_from(self._directives[place] for place in site.directives)

    def _is_beat(self, index: Expr) -> bool:
        return any(
            part in self._beats or (isinstance(part, Call) and part.function == BEAT)
            for part in subexpressions(index)
        )

    def _element(self, array: Array, index: tuple[Expr, ...]) -> tuple[Array, tuple[Expr, ...]]:
        if array.space is Space.GLOBAL and self._is_beat(index[0]):
            return array, ()
        array = self._arrays.get(array, array)
        return array, index[: len(array.shape)]

    def _expression(self, expr: Expr) -> Expr:
        if isinstance(expr, Var) and expr in self._arrays:
            return Load(self._arrays[expr], ())
        if isinstance(expr, Load):
            return Load(*self._element(expr.array, expr.index), expr.loc)
        return expr

    def _statement(self, stmt: Stmt) -> Stmt | Body:
        match stmt:
            case Declare(symbol) if isinstance(symbol, Array) or symbol in self._arrays:
                return ()
            case Assign(target) if target in self._walker.probes:
                return ()
            case Assign(target, value) if target in self._arrays:
                return Store(self._arrays[target], (), value, loc=stmt.loc)
            case Assign(_, Call(name, (to, origin, count))) if name == MEMCPY:
                return _copy(stmt, to, origin, count)
            case Assign(_, Call(name, (Load(array), first, count, is_store))) if name == REQUEST:
                direction: Literal["load", "store"] = "store" if int_value(is_store) else "load"
                request = Request(direction, array, first, count, loc=stmt.loc)
                return request if array.space is Space.GLOBAL else ()
            case Assign(_, Call(name)) if name == REQUEST:  # of a port that is on a scalar
                return ()
            case Assign(target) if (target, stmt.adder) in self._in_fabric:
                return replace(stmt, in_fabric=True)
            case Store(array, index, value):
                return Store(*self._element(array, index), value, loc=stmt.loc)
            case While(_, _, _, placeholder) if id(placeholder) in self._walker.loops:
                return replace(
                    stmt, schedule=self._schedule(self._walker.loops[id(placeholder)][1])
                )
            case While(Binary("<", _, count)) if (
                0 < (int_value(count) or 0) <= _LONGEST_OBJECT_COPY
            ):
                return replace(stmt, schedule=Schedule(unroll="full"))
        return stmt


def _copy(stmt: Stmt, to: Expr, origin: Expr, count: Expr) -> Body:
    ends = [
        next((e for e in subexpressions(end) if isinstance(e, Load)), None) for end in (to, origin)
    ]
    match ends:
        case [Load(target, target_index), Load(source, source_index)]:
            return (Copy(target, target_index, source, source_index, count, loc=stmt.loc),)
    single = next(filter(None, ends), None)  # the other end is a scalar
    if single and ends[0]:
        return (Store(single.array, single.index, origin, loc=stmt.loc),)
    return (Assign(to, origin, loc=stmt.loc),) if isinstance(to, Var) else ()


def _arguments(
    blocks: list[Block], symbols: dict[Block, list[tuple[int, Symbol]]]
) -> Iterator[tuple[str, Var]]:
    for block in blocks:
        for offset, symbol in symbols[block]:
            if isinstance(symbol, Var) and offset in block.leaf_at:
                path = block.leaf_at[offset].path if len(block.leaves) > 1 else ()
                yield ".".join((block.name, *path)), symbol
