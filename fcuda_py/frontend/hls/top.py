"""Find the top function, and walk it with a port for each parameter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from fcuda_py.frontend.hls.library import FIFO, instance_of
from fcuda_py.frontend.hls.sites import Site
from fcuda_py.frontend.hls.walk import DesignWalker
from fcuda_py.frontend.memory import addresses
from fcuda_py.frontend.memory.addresses import Block
from fcuda_py.frontend.semantics import (
    functions,
    initialization,
    inlining,
    lookup,
    types,
    variables,
)
from fcuda_py.frontend.semantics.context import Frame
from fcuda_py.frontend.semantics.entities import Instance, Value
from fcuda_py.frontend.semantics.initialization import Initializer
from fcuda_py.frontend.semantics.types import ArrayType, ClassType, Pointer, Reference, Type
from fcuda_py.frontend.syntax.name_table import NameTable, Slice
from fcuda_py.frontend.syntax.parser import parse_body
from fcuda_py.ir.expressions import Space
from fcuda_py.ir.statements import Scope


@dataclass(frozen=True)
class Buffer:
    """The memory behind a parameter. The flow and the pragmas say later how it is reached."""

    block: Block
    element: Type
    is_manual: bool = False

    @property
    def is_stream(self) -> bool:
        return any(FIFO in leaf.path for leaf in self.block.leaves)


@dataclass
class Top:
    """The top function's parameters: those passed by value, and the memories behind the rest."""

    values: list[Block] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)


def own_slices(table: NameTable) -> Iterator[Slice]:
    """The user's declarations, in this namespace and in those inside it."""
    yield from (piece for piece in table.slices if not piece.in_library)
    for name, inner in table.namespaces.items():
        if inner.parent is table and inner.name == name:
            yield from own_slices(inner)


def find_top(cx: DesignWalker, root: NameTable, name: str | None) -> Instance:
    """The function of this name or, with none, the only one that nothing calls."""
    pieces = [piece for piece in own_slices(root) if piece.is_function and not piece.qualifier]
    defined = {n: p for p in pieces if p.has_body and not p.is_template for n in p.names}
    declarations = Counter(n for piece in pieces for n in piece.names)
    mentions = Counter(cx.unit.texts[cx.unit.library_length :])
    exported = [n for n, piece in defined.items() if piece.words.isdisjoint(("static", "inline"))]
    uncalled = [n for n in exported if mentions[n] == declarations[n] and n != "main"]
    choices = [f"--top {n}" for n in uncalled or defined]
    if name is None and len(uncalled) != 1:
        cx.refuse("unknown-top", "say which is the top function with --top", *choices)
    bare = (name or uncalled[0]).rpartition("::")[2]
    if not (piece := defined.get(bare)):
        cx.refuse("unknown-top", f"the file defines no plain function named '{name}'", *choices)
    cx.out.loc = piece.loc
    declared = lookup.functions_of(lookup.own(cx, bare, cx.namespace(piece.table)))
    function = next((f for f in declared if f.piece is piece), None)
    return functions.instantiate(cx, function or cx.refuse("syntax", "expected a function"), {})


def walk_top(cx: DesignWalker, instance: Instance) -> tuple[Scope, Top]:
    """Elaborate the top function, and return its body and its parameters."""
    node, scope, top = instance.function.syntax, instance.scope.block(), Top()
    site = Site("function", parse_body(node).block, parameters=node.type.parameters)
    with cx.inside(site) as body:
        for position, parameter in enumerate(node.type.parameters):
            name, cx.out.loc = parameter.identifier or f"unnamed_{position}", parameter.coord
            scope.names[name] = _receive(cx, top, name, cx.resolve_type(parameter.type, scope))
        cx.out.loc = node.coord
        result = inlining.run(cx, Frame(instance, scope, instance.result))
        if isinstance(result.type, types.Arithmetic):
            cx.out.hold(result.expr, "result")
    return cx.call(instance.function.name, site, body), top


def _receive(cx: DesignWalker, top: Top, name: str, type: Type) -> Value:
    def attach(whole: Type, is_manual: bool = False) -> Block:
        block = cx.out.block(name, whole, Space.SHARED)
        top.buffers.append(Buffer(block, types.innermost(whole), is_manual))
        return block

    if manual := instance_of(types.referent(type), "burst_maxi"):
        element = manual.arguments[0]
        assert isinstance(element, Type)
        start = Value(Pointer(element), attach(ArrayType(element, None), True).address)
        return initialization.create(cx, name, manual.type, Initializer([start], direct=True))
    if isinstance(type, Reference):
        return Value(type.target, attach(type.target).address, True)
    if isinstance(type, Pointer | ArrayType):
        whole = ArrayType(type.target, None) if isinstance(type, Pointer) else type
        start = Value(types.decayed(whole), attach(whole).address)
        return initialization.create(cx, name, start.type, Initializer([start]))
    if isinstance(type, ClassType):
        top.values.append(block := cx.out.block(name, type, Space.ARGUMENT))
        variables.attach_buffers(cx, block, type)
        return Value(type, block.address, True)
    if not isinstance(type, types.Arithmetic | types.Enum):
        cx.refuse("type-mismatch", f"a top function cannot take the type '{type}'")
    place = cx.out.new(name, type)
    top.values.append(addresses.block_at(place.expr))
    return place
