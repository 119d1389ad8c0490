"""Make one function into a kernel: its parameters become ports, and its body one thread's IR."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fcuda_py.frontend.cooperation import check_warp_branches, warn_of_waiting
from fcuda_py.frontend.memory import addresses
from fcuda_py.frontend.memory.addresses import Block
from fcuda_py.frontend.memory.lowering import Lowered, lower_memory
from fcuda_py.frontend.semantics import initialization, inlining, standard, types, variables
from fcuda_py.frontend.semantics.context import Context, Frame
from fcuda_py.frontend.semantics.entities import Instance, Value
from fcuda_py.frontend.semantics.initialization import Initializer
from fcuda_py.frontend.semantics.types import ClassType, Pointer, Reference, ScalarType, Type
from fcuda_py.frontend.syntax import nodes
from fcuda_py.ir.build import int_value
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.expressions import MAX_THREADS, Array, Space, Var
from fcuda_py.ir.kernel import Kernel, Port, Record
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Assign, Body

_SMALL_BUFFERS = "a buffer that is reached by adding 32-bit offsets has fewer than 2^31 elements"


class KernelBuilder:
    """`walk` the function, settle what only the launch can say, and then `finish`."""

    def __init__(self, cx: Context, instance: Instance) -> None:
        self.cx = cx
        self.instance = instance
        self.parameters: list[Block] = []
        self.enumerators: dict[str, dict[str, int]] = {}
        self.body: Body = ()

    def walk(self) -> None:
        cx, node = self.cx, self.instance.function.syntax
        cx.out.loc = node.coord
        scope = self.instance.scope.block()
        with cx.out.nested() as body:
            declared = zip(self.instance.declarations, self.instance.parameters, strict=True)
            self.instance.name_parameters([self._parameter(*pair) for pair in declared], scope)
            inlining.run(cx, Frame(self.instance, scope, types.VOID))
        self.body = tuple(body)

    def _parameter(self, node: nodes.Variable, type: Type) -> Value:
        name = node.identifier or "unnamed"
        if node.is_pack or not node.identifier:
            name += f"_{len(self.parameters)}"
        return self.cx.at(node, lambda *_: self._receive(name, type), self.instance.scope)

    def _receive(self, name: str, type: Type) -> Value:
        cx = self.cx
        if isinstance(type, Pointer | Reference):
            self.parameters.append(block := variables.buffer(cx, name, type))
            if isinstance(type, Reference):
                return Value(type.target, block.address, True)
            return initialization.create(cx, name, type, Initializer([Value(type, block.address)]))
        if isinstance(type, ClassType):
            block = cx.out.block(name, type, Space.ARGUMENT)
            self.parameters += [block, *variables.attach_buffers(cx, block, type)]
            return Value(type, block.address, True)
        if not isinstance(type, ScalarType) or type.scalar == addresses.ADDRESS:
            cx.refuse("type-mismatch", f"a kernel cannot take the type '{type}'")
        if isinstance(type, types.Enum):
            named = ((n, v.expr) for n, v in type.members.names.items() if isinstance(v, Value))
            self.enumerators[name] = {n: int_value(value) or 0 for n, value in named}
        place = cx.out.new(name, type)
        self.parameters.append(addresses.block_at(place.expr))
        return place

    def finish(self, name: str, log: Log) -> tuple[Kernel, Lowered]:
        lowered = lower_memory(self.body, self.parameters)
        body, ports = lowered.body, []
        warn_of_waiting(body, log)
        by_warp = check_warp_branches(body, self.cx.masks)
        assigned = {stmt.target for stmt in find(body, Assign)}
        for block in self.parameters:
            if block.variable in assigned and block.variable:
                given = Var(block.name, block.variable.type)
                body = (Assign(block.variable, given, loc=block.loc), *body)
                ports.append(Port(block.name, given))
            else:
                ports.append(_port(block, lowered))
        used = [b for b in self.cx.device_variables if _is_port(b, lowered)]
        ports += [_port(block, lowered) for block in used]
        kernel = Kernel(
            name,
            tuple(ports),
            body,
            max_threads=self._max_threads(),
            assumptions=(*self.cx.assumptions, *by_warp, *_assumptions(lowered, used, log)),
            enumerators=self.enumerators,
            built_in=tuple(b.name for b in self.cx.device_variables if b not in used),
            loc=self.instance.function.syntax.coord,
        )
        return kernel, lowered

    def _max_threads(self) -> int:
        bound = self.instance.function.syntax.attributes.launch_bound
        threads = standard.constant_integer(self.cx, bound, self.instance.scope) if bound else 0
        return threads if 0 < threads < MAX_THREADS else MAX_THREADS


def _is_port(block: Block, lowered: Lowered) -> bool:
    symbols = [symbol for _, symbol in lowered.symbols.get(block, ())]
    return any(isinstance(symbol, Array) and symbol.space is Space.GLOBAL for symbol in symbols)


def _port(block: Block, lowered: Lowered) -> Port:
    members = lowered.symbols[block]
    if block.space is Space.ARGUMENT:
        return Port(block.name, Record(block.name, block.size, tuple(members)))
    return Port(block.name, members[0][1])


def _assumptions(lowered: Lowered, device_variables: Sequence[Block], log: Log) -> Iterator[str]:
    if lowered.adds_offsets:
        yield _SMALL_BUFFERS
    for block in lowered.numbered:
        if block.space is Space.GLOBAL:
            yield f"{block.name} is aligned as by cudaMalloc, and may lie at any address"
    for block, loc in lowered.tested_for_null.items():
        message = f"a port cannot be null, so the design takes '{block.name}' to be a buffer"
        log.warn("null-port", message, loc)
        yield f"{block.name} is not null"
    for block in device_variables:
        if block.cells and block.initialized:
            yield f"the host gives {block.name} its initial value"
