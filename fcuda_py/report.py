"""The report on a design, as data for programs and as a summary for people."""

from __future__ import annotations

from typing import Any

from fcuda_py.backend.printer import Listing
from fcuda_py.ir.diagnostics import Log, printable
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import walk
from fcuda_py.ir.statements import Barrier, Body, Collective, Invoke
from fcuda_py.options import Options
from fcuda_py.transforms.binding import bram18_by_array

SCHEMA = 1
_IN_SUMMARY = ("burst", "unroll", "budget", "block")


def build_report(
    source: Kernel, design: Kernel, listing: Listing, options: Options, log: Log
) -> dict[str, Any]:
    ports = zip(listing.port_names, design.ports, strict=True)
    return {
        "schema": SCHEMA,
        "kernel": design.name,
        "top": listing.top,
        "block": list(design.block) if design.block else None,
        "ports": [{"name": name, "source": port.source} for name, port in ports],
        "bram18": sum(bram18_by_array(design).values()),
        "barriers": {"source": _barriers(source.body), "kept": _barriers(design.body)},
        "remarks": [
            {"id": r.id, "line": r.loc.line, "applied": r.applied, "message": r.message}
            for r in log.remarks
        ],
        "warnings": [{"id": w.id, "line": w.loc.line, "message": w.message} for w in log.warnings],
    }


def summarise(design: Kernel, options: Options, log: Log, output: str) -> str:
    used = sum(bram18_by_array(design).values())
    budget = "" if options.bram is None else f" of {options.bram}"
    block = "{} x {} x {}".format(*design.block) if design.block else "set at run time"
    lines = [f"{design.name} -> {output}: block {block}, {used}{budget} BRAM18"]
    for topic in _IN_SUMMARY:
        for remark in sorted((r for r in log.remarks if r.id == topic), key=lambda r: r.loc.line):
            place = f"line {remark.loc.line}: " if remark.loc.line else ""
            lines.append(f"  {'+' if remark.applied else '-'} {place}{remark.message}")
    return "\n".join(map(printable, lines))


def _barriers(body: Body) -> int:
    return sum(
        (isinstance(stmt, Barrier) and stmt.kind == "block")
        or (isinstance(stmt, Collective) and stmt.op == "count")
        or (isinstance(stmt, Invoke) and _barriers(stmt.function.body))
        for stmt in walk(body)
    )
