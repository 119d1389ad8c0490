"""The report on a design, as data for programs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from fcuda_py.backend.printer import Listing
from fcuda_py.estimation import schedule_text
from fcuda_py.given_launch import typical_pointers
from fcuda_py.hardware.estimate import Estimate, estimate_plan
from fcuda_py.hardware.model.steps import Plan
from fcuda_py.ir.contract import Contract, PortSource
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.expressions import BLOCK_DIM, GRID_DIM, Var
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import all_code, walk
from fcuda_py.ir.source import Loc, Source
from fcuda_py.ir.statements import Barrier, Body, Collective
from fcuda_py.options import Options
from fcuda_py.transforms.binding import bram18_by_array
from fcuda_py.tuning.typical import read_number

SCHEMA = 1
_ENDLESS = "ff" * 8  # for a launcher that does not know how long a texture is
_NO_ESTIMATE = dict.fromkeys(("cycles", "bram18", "uram", "dsp", "lut", "ff"))


def build_report(
    source: Kernel,
    design: Kernel,
    listing: Listing,
    contract: Contract,
    estimate: Estimate | None,
    log: Log,
) -> dict[str, Any]:
    ports = zip(listing.port_names, design.ports, strict=True)
    barriers = _barriers(source.body)
    return {
        "schema": SCHEMA,
        "kernel": design.name,
        "top": listing.top,
        "block": list(design.block) if design.block else None,
        "ports": [_port(name, port.source, contract) for name, port in ports],
        "contract": contract.as_dict(),
        "bram18": sum(bram18_by_array(design).values()),
        "barriers": {
            "source": barriers.total(),
            "kept": (barriers & _barriers(design.body)).total(),
        },
        "remarks": [
            {"id": r.id, "line": r.loc.line, "applied": r.applied, "message": r.message}
            for r in log.remarks
        ],
        "estimate": estimate.as_dict() if estimate else dict(_NO_ESTIMATE),
        "warnings": [{"id": w.id, "line": w.loc.line, "message": w.message} for w in log.warnings],
    }


def _port(name: str, source: str, contract: Contract) -> dict[str, str]:
    described = {"name": name, "source": source}
    if (buffer := contract.buffer(source)) and buffer.initial:
        described["initial"] = buffer.initial
    elif PortSource.parse(source).kind == "length":
        described["initial"] = _ENDLESS
    return described


def estimate_design(
    design: Kernel, listing: Listing, options: Options, trips: Mapping[str, int] | None = None
) -> Estimate:
    """Made from the printed text, so that it knows only what Vitis would know."""
    values = {**options.arguments, **typical_pointers(design, options)}
    for variables, sizes in ((GRID_DIM, options.grid), (BLOCK_DIM, options.block)):
        values |= {v.name: str(size) for v, size in zip(variables, sizes or (), strict=False)}
    arguments: dict[str, int | float] = {}
    for name, port in zip(listing.port_names, design.ports, strict=True):
        if isinstance(port.parameter, Var) and port.source in values:
            arguments[name] = read_number(values[port.source], port.parameter.type)
    return estimate_plan(schedule_design(listing, options), arguments, trips)


def schedule_design(listing: Listing, options: Options) -> Plan:
    code = Source(f"{listing.top}.cpp", listing.text)
    return _schedule(code, listing.top, options.target, None, options.fast_math)


# The design that the tuner picks is one of the last few that it has estimated.
_schedule = lru_cache(maxsize=4)(schedule_text)


def _barriers(body: Body) -> Counter[Loc]:
    """By their places, since passes copy them."""
    return Counter(
        stmt.loc
        for stmt in walk(all_code(body))
        if (isinstance(stmt, Barrier) and stmt.kind == "block")
        or (isinstance(stmt, Collective) and stmt.op == "count")
    )
