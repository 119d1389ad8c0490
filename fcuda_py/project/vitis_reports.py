"""Reading what Vitis leaves in a folder: csynth.xml, and the co-simulation's report beside it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fcuda_py.ir.diagnostics import Refusal

# Our names for resources, and the tags that releases of Vitis use.
RESOURCES = {"bram18": "BRAM_18K", "uram": "URAM", "dsp": "DSP DSP48E", "lut": "LUT", "ff": "FF"}
_COSIM_ROW = re.compile(r"\|\s*(?:Verilog|VHDL)\|\s*(Pass|Fail)\|\s*\w+\|\s*\w+\|\s*(\w+)\|")


@dataclass(frozen=True)
class Loop:
    """Figures are as Vitis gives them: a number, a range such as `1~64`, or None if unknown."""

    name: str
    interval: str | None
    depth: str | None
    trips: str | None
    latency: str | None


@dataclass(frozen=True)
class Cosimulation:
    passed: bool
    cycles: int | None


@dataclass(frozen=True)
class VitisReport:
    path: str
    version: str
    top: str
    part: str
    target_ns: str | None
    achieved_ns: str | None
    latency: str | None
    used: dict[str, str | None]
    available: dict[str, str | None]
    loops: tuple[Loop, ...]
    cosimulation: Cosimulation | None
    estimate: dict[str, Any] | None  # ours, from the project's report.json


def read_reports(folder: Path) -> list[VitisReport]:
    if not folder.is_dir():
        raise Refusal("report", f"'{folder}' is not a folder: give that of a project")
    if not (paths := sorted(folder.rglob("csynth.xml"))):
        message = f"there is no csynth.xml under '{folder}': run `make synth` there first"
        raise Refusal("report", message)
    return [_read(path, folder) for path in paths]


def _read(path: Path, folder: Path) -> VitisReport:
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError, ValueError, LookupError) as error:
        raise Refusal("report", f"cannot read '{path}': {error}") from None
    if not (top := root.findtext("UserAssignments/TopModelName")):
        raise Refusal("report", f"'{path}' is not a synthesis report: it names no top function")
    overall = "PerformanceEstimates/SummaryOfOverallLatency"
    return VitisReport(
        path=str(path),
        version=root.findtext("ReportVersion/Version", ""),
        top=top,
        part=root.findtext("UserAssignments/Part", ""),
        target_ns=_figure(root, "UserAssignments/TargetClockPeriod"),
        achieved_ns=_figure(
            root, "PerformanceEstimates/SummaryOfTimingAnalysis/EstimatedClockPeriod"
        ),
        latency=_span(
            *(_figure(root, f"{overall}/{case}-caseLatency") for case in ("Best", "Worst"))
        ),
        used=_resources(root, "AreaEstimates/Resources"),
        available=_resources(root, "AreaEstimates/AvailableResources"),
        loops=tuple(_loops(root)),
        cosimulation=_cosimulation(path),
        estimate=_our_estimate(path, folder, top),
    )


def _figure(parent: Element, path: str) -> str | None:
    if parent.find(f"{path}/range") is not None:
        return _span(_figure(parent, f"{path}/range/min"), _figure(parent, f"{path}/range/max"))
    text = "".join(parent.findtext(path, "").split())
    return text if text[:1].isdecimal() else None


def _span(least: str | None, most: str | None) -> str | None:
    return most and (most if least in (most, None) else f"{least}~{most}")


def _resources(root: Element, path: str) -> dict[str, str | None]:
    return {
        name: next(filter(None, (_figure(root, f"{path}/{tag}") for tag in tags.split())), None)
        for name, tags in RESOURCES.items()
    }


def _loops(root: Element) -> Iterator[Loop]:
    """Newer releases list each function's loops, and then repeat those of the top function."""
    for function in root.findall("ModuleInformation/Module") or [root]:
        for summary in function.findall("PerformanceEstimates/SummaryOfLoopLatency"):
            for loop in summary.iter():
                if loop.find("TripCount") is not None:
                    tags = ("PipelineII", "PipelineDepth", "TripCount", "Latency")
                    yield Loop(loop.tag, *(_figure(loop, tag) for tag in tags))


def _cosimulation(synthesis: Path) -> Cosimulation | None:
    beside = synthesis.parent.glob("*_cosim.rpt")
    for path in sorted([*synthesis.parent.glob("../../sim/report/*_cosim.rpt"), *beside]):
        try:
            row = _COSIM_ROW.search(path.read_text(errors="replace"))
        except OSError as error:
            raise Refusal("report", f"cannot read '{path}': {error.strerror}") from None
        if row:
            return Cosimulation(row[1] == "Pass", int(row[2]) if row[2].isdecimal() else None)
    return None


def _our_estimate(synthesis: Path, folder: Path, top: str) -> dict[str, Any] | None:
    for parent in synthesis.parents:
        try:
            report = json.loads((parent / "report.json").read_bytes())
            if report["top"] == top:
                return dict(report["estimate"])
        except (OSError, ValueError, KeyError, TypeError):
            pass  # there is none, or it is not ours
        if parent == folder:
            break
    return None
