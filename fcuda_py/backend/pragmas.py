"""Directives as `#pragma HLS` text."""

from __future__ import annotations

from collections.abc import Iterator

from fcuda_py.backend.names import Names
from fcuda_py.ir.directives import Interface, Schedule, Storage
from fcuda_py.ir.hls_design import PERIOD, SAME_BUFFER

_ADAPTER_OPTIONS = {
    "depth": "depth",
    "read_burst": "max_read_burst_length",
    "write_burst": "max_write_burst_length",
    "reads_outstanding": "num_read_outstanding",
    "writes_outstanding": "num_write_outstanding",
    "latency": "latency",
    "widen_bits": "max_widen_bitwidth",
}


def loop_pragmas(schedule: Schedule, names: Names) -> Iterator[str]:
    """The pragmas that open a loop's body."""
    if schedule.dataflow:
        yield "dataflow"
    elif schedule.pipeline == "off":
        yield "pipeline off"
    elif schedule.pipeline:
        yield f"pipeline II={schedule.pipeline}{' style=flp' if schedule.flushes else ''}"
    if not schedule.flatten:
        yield "loop_flatten off"
    if schedule.unroll != 1:
        yield "unroll" if schedule.unroll == "full" else f"unroll factor={schedule.unroll}"
    if schedule.trips:
        yield "loop_tripcount min={} max={}".format(*schedule.trips)
    for dependence in schedule.dependences:
        direction = f" direction={dependence.direction}" if dependence.direction else ""
        verdict = f"true distance={dependence.distance}" if dependence.distance else "false"
        name = names[dependence.array]
        type = "intra" if dependence.within_iteration else "inter"
        yield f"dependence variable={name} type={type}{direction} dependent={verdict}"


def storage_pragmas(name: str, storage: Storage) -> Iterator[str]:
    """The pragmas that follow an array's declaration."""
    for partition in storage.partitions:
        factor = "" if partition.kind == "complete" else f" factor={partition.banks}"
        place = f"dim={partition.dimension + 1}"
        yield f"array_partition variable={name} type={partition.kind}{factor} {place}"
    if storage.type:
        yield f"bind_storage variable={name} type={storage.type} impl={storage.impl}"
    if storage.depth:
        kind = "fifo" if storage.fifo else "pipo"
        yield f"stream variable={name} type={kind} depth={storage.depth}"


def interface_pragmas(ports: dict[str, Interface | None], sources: dict[str, str]) -> Iterator[str]:
    """`sources` tells which of the kernel's parameters each port stands for."""
    first_ports: dict[str, str] = {}
    for name, interface in ports.items():
        if interface:
            plain = Interface(interface.bundle)
            settings = "".join(
                f" {option}={value}"
                for field, option in _ADAPTER_OPTIONS.items()
                if (value := getattr(interface, field)) != getattr(plain, field)
            )
            first = first_ports.setdefault(sources[name], name)
            if notes := "; ".join(_notes(interface, None if first == name else first)):
                settings += f"  // {notes}"
            yield f"interface m_axi port={name} offset=slave bundle={interface.bundle}{settings}"
    for name in (*ports, "return"):
        yield f"interface s_axilite port={name} bundle=control"


def _notes(interface: Interface, twin: str | None) -> Iterator[str]:
    if twin:
        yield SAME_BUFFER.format(twin)
    if interface.period > 1:
        yield PERIOD.format(interface.period)
