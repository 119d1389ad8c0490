"""What a design occupies: logic, memories, FIFOs and port adapters.

A pipeline with interval II needs one core for every II operations. Steps that run one after
another share their floating-point cores, and nothing else.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from operator import add

from fcuda_py.hardware.memory import URAM_BITS, URAM_WORDS, banks, bram18_blocks, uram_blocks
from fcuda_py.hardware.model.banking import busy_cycles, is_registers
from fcuda_py.hardware.model.steps import (
    Memcpy,
    Pipeline,
    ScheduledDesign,
    Sequence,
    Step,
    Straight,
    all_steps,
    dataflow_regions,
    sequences,
    statements,
)
from fcuda_py.hardware.model.tasks import is_fifo
from fcuda_py.hardware.operators import Operator
from fcuda_py.ir.directives import Interface, Storage
from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import Array, Space


@dataclass(frozen=True)
class Area:
    bram18: int = 0
    uram: int = 0
    dsp: int = 0
    lut: int = 0
    ff: int = 0

    def __add__(self, other: Area) -> Area:
        return Area(*map(add, vars(self).values(), vars(other).values()))

    def __mul__(self, count: int) -> Area:
        return Area(*(amount * count for amount in vars(self).values()))


_LUTRAM_BITS = 4096  # the largest bank or FIFO that Vitis keeps out of BRAM by itself
_DEFAULT_FIFO_DEPTH = 2
_LOOP_CONTROL = Area(lut=80, ff=30)
_MUX_INPUT = Area(lut=14)
_COPY_CONTROL = Area(lut=250, ff=200)
_FIFO_CONTROL = Area(lut=60, ff=95)
_CONTROL_PORT, _CONTROL_REGISTER = Area(lut=40, ff=36), Area(lut=64, ff=35)  # for 32 bits


def logic_area(design: ScheduledDesign) -> Area:
    """The area of the operators and their control."""
    total, cores = Area(), _cores(design, design.top)
    for step in all_steps(design.top):
        if isinstance(step, Straight | Pipeline):
            cores.update(_operators(design, step, shared=False))
            total += _steering(design, step)
        else:
            total += _COPY_CONTROL if isinstance(step, Memcpy) else _LOOP_CONTROL
    return sum((Area(dsp=c.dsp, lut=c.lut, ff=c.ff) * n for c, n in cores.items()), total)


def _steering(design: ScheduledDesign, step: Straight | Pipeline) -> Area:
    """Registers between stages, loop counters, and the multiplexers before what is shared."""
    scheduled, circuit = design.scheduled[step.circuit], step.circuit
    ram_ports = sum(
        len(a)
        for array, a in circuit.by_array.items()
        if not is_registers(array, design.storage.get(array) or Storage())
    )
    sharers = sum(node.operator.shared for node in circuit.nodes) if scheduled.interval > 1 else 0
    muxes = _MUX_INPUT * (ram_ports + 2 * sharers)
    return Area(ff=scheduled.register_bits) + _LOOP_CONTROL * len(circuit.levels) + muxes


def _operators(
    design: ScheduledDesign, step: Straight | Pipeline, shared: bool
) -> Counter[Operator]:
    scheduled, nodes = design.scheduled[step.circuit], step.circuit.nodes
    counts = Counter(node.operator for node in nodes if node.operator.shared == shared)
    if not shared:
        return counts
    is_pipelined = isinstance(step, Pipeline) or design.top.steps == (step,)
    sharers = scheduled.interval if is_pipelined else None
    return Counter(
        {
            core: math.ceil(count / (sharers or max(scheduled.depth // (core.latency + 1), 1)))
            for core, count in counts.items()
        }
    )


def _cores(design: ScheduledDesign, sequence: Sequence) -> Counter[Operator]:
    stages: dict[int, Counter[Operator]] = {}
    for step, stage in zip(sequence.steps, sequence.stages, strict=True):
        stages.setdefault(0 if sequence.dataflow else stage, Counter()).update(
            _of_step(design, step)
        )
    return _largest(stages.values())


def _of_step(design: ScheduledDesign, step: Step) -> Counter[Operator]:
    if isinstance(step, Straight | Pipeline):
        return _operators(design, step, shared=True)
    return _largest(_cores(design, inner) for inner in sequences(step))


def _largest(alternatives: Iterable[Counter[Operator]]) -> Counter[Operator]:
    largest: Counter[Operator] = Counter()
    for cores in alternatives:
        largest |= cores
    return largest


def memory_area(design: ScheduledDesign, fifos: bool) -> Area:
    """The area of the FIFOs, or of the other memories."""
    total, doubled = Area(), _double_buffers(design)
    for array in _arrays_in_use(design):
        storage = design.storage.get(array) or Storage()
        if array.space in (Space.GLOBAL, Space.ARGUMENT) or is_fifo(array, design.storage) != fifos:
            continue
        if fifos:
            total += _fifo(array, storage)
        else:
            # Vitis may also put both halves of a ping-pong buffer into one memory.
            halves = (storage.depth or 2) if array in doubled else 1
            memory = _memory(array, storage, has_uram=design.target.part.uram > 0)
            total += memory * halves * _copies_for_reading(design, array, storage)
    return total


def _copies_for_reading(design: ScheduledDesign, array: Array, storage: Storage) -> int:
    """A memory with many read ports is as many memories."""
    if storage.type not in ("ram_1wnr", "rom_np"):
        return 1
    single, copies = replace(storage, type="ram_s2p"), 1
    for step in all_steps(design.top):
        if isinstance(step, Pipeline):
            loads = [a for a in step.circuit.by_array.get(array, ()) if not a.is_store]
            reads = busy_cycles(loads, single) if loads else 0
            copies = max(copies, math.ceil(reads / design.scheduled[step.circuit].interval))
    return copies


def _arrays_in_use(design: ScheduledDesign) -> list[Array]:
    used: list[Array] = []
    for step in all_steps(design.top):
        if isinstance(step, Straight | Pipeline):
            used += step.circuit.by_array
        elif isinstance(step, Memcpy):
            used += step.copy.source, step.copy.target
    return list(dict.fromkeys(used))


def _double_buffers(design: ScheduledDesign) -> set[Array]:
    """The arrays that pass from one dataflow task to another."""
    found = set()
    for region in dataflow_regions(design.top):
        written: set[Array] = set()
        for step in region.steps:
            acts = effects_of(statements(step))
            found |= written.intersection(arrays_among(acts.reads))
            written.update(arrays_among(acts.writes))
    return found


def _memory(array: Array, storage: Storage, has_uram: bool) -> Area:
    if is_registers(array, storage):
        return Area(ff=0 if array.space is Space.ROM else array.size * array.type.bits)
    count, words = banks(array.shape, storage.partitions)
    joined = math.prod(p.banks for p in storage.partitions if p.reshape)
    bits = array.type.bits * joined
    fills_uram = has_uram and URAM_WORDS // 2 < words <= URAM_WORDS and 32 <= bits <= URAM_BITS
    if storage.impl == "uram" or (not storage.impl and fills_uram):
        bank = Area(uram=uram_blocks(words, bits))
    elif storage.impl == "lutram" or (not storage.impl and words * bits <= _LUTRAM_BITS):
        bank = Area(lut=math.ceil(words / 64) * bits + 1, ff=bits)
    else:
        # With two ports that both read and write, a block is at most 18 bits wide.
        is_true_dual = storage.type == "ram_t2p" and bits > 18
        bank = Area(bram18=bram18_blocks(max(words, 1024) if is_true_dual else words, bits))
    return bank * (count // joined)


def _fifo(array: Array, storage: Storage) -> Area:
    if not storage.depth and storage.impl is None and array.space is not Space.STREAM:
        storage = Storage(depth=array.size)
    words, bits = storage.depth or _DEFAULT_FIFO_DEPTH, array.type.bits
    one = Area(lut=math.ceil(words / 32) * bits)
    if storage.impl == "uram":
        one = Area(uram=uram_blocks(words, bits))
    elif storage.impl == "bram" or (words > 32 and words * bits > _LUTRAM_BITS):
        one = Area(bram18=bram18_blocks(words, bits))
    count = array.size if array.space is Space.STREAM else banks(array.shape, storage.partitions)[0]
    return (one + _FIFO_CONTROL) * count


def port_area(design: ScheduledDesign) -> Area:
    """The m_axi adapters, and the registers that hold the arguments."""
    module = design.target.module
    if not module.interfaces:
        return Area()
    widths: dict[str, int] = {}
    directions: dict[str, dict[bool, Interface]] = {}
    for interface, is_store, bits in _port_uses(design):
        widths[interface.bundle] = max(widths.get(interface.bundle, 32), bits)
        directions.setdefault(interface.bundle, {})[is_store] = interface
    words = 2 * len(module.interfaces) + len(module.arguments)
    total = _CONTROL_PORT + _CONTROL_REGISTER * words
    return sum((_adapter(widths[name], directions[name]) for name in widths), total)


def _port_uses(design: ScheduledDesign) -> Iterator[tuple[Interface, bool, int]]:
    for step in all_steps(design.top):
        if isinstance(step, Straight | Pipeline):
            for flow in design.scheduled[step.circuit].traffic:
                yield flow.interface, flow.is_store, flow.port_bits
        elif isinstance(step, Memcpy):
            for array in step.off_chip:
                interface = design.target.module.interfaces[array]
                yield interface, array is step.copy.target, step.port_bits


def _adapter(bits: int, directions: dict[bool, Interface]) -> Area:
    """Its buffer of read data is the BRAM. The logic is a line through two reported sizes."""
    port = next(iter(directions.values()))
    words = port.read_burst * port.reads_outstanding
    blocks = 2 * bram18_blocks(words, bits + 2) if bits > 32 or False in directions else 0
    narrow = Area(lut=640, ff=650) * len(directions)
    extra = bits - 32
    return narrow + Area(bram18=blocks, lut=extra * 4, ff=extra * 6)
