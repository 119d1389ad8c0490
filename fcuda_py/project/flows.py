"""The files that drive the vendor's tools.

They hold only identifiers of ours, part strings and relative paths, so nothing needs quoting.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

from fcuda_py.hardware.parts import Part
from fcuda_py.project.component import WORD_BYTES, Component
from fcuda_py.project.templating import fill
from fcuda_py.verify.launch import spelled
from fcuda_py.version import VERSION

_FLOWS = {"alveo": ("vitis", "xo"), "zynq": ("vivado", "ip_catalog")}
_LATENCY = 64  # cycles that a port allows for memory in the vitis flow


def flow_files(places: Mapping[Component, str], part: Part) -> dict[str, str]:
    flow, format = _FLOWS[part.kind]
    # The vitis flow has these by default, and the designs count on them.
    ports = {
        "max_widen_bitwidth": part.port_bits,
        "alignment_byte_size": WORD_BYTES,
        "latency": _LATENCY,
    }
    target = {"part": part.device, "flow": flow, "format": format, "clock": f"{part.clock_mhz:g}"}
    settings = "\n".join(f"syn.interface.m_axi_{key}={value}" for key, value in ports.items())
    commands = "\n".join(f"config_interface -m_axi_{key} {value}" for key, value in ports.items())

    files = {}
    for component, place in places.items():
        files[f"{place}hls_config.cfg"] = fill(
            "hls_config.cfg", top=component.top, ports=settings, **target
        )
        files[f"{place}run_hls.tcl"] = fill(
            "run_hls.tcl", top=component.top, ports=commands, **target
        )
    tops = [component.top for component in places]
    files["Makefile"] = fill(
        "Makefile",
        kernels=" ".join(tops),
        folder="kernels/$*" if len(places) > 1 else ".",
        board=fill(
            f"{part.kind}.mk",
            name=part.name,
            hertz=round(part.clock_mhz * 1e6),
            megahertz=math.ceil(part.clock_mhz),
        ).rstrip(),
    )
    files["README.md"] = fill(
        "README.md",
        title=", ".join(tops),
        version=VERSION,
        launches="\n".join(_launch_row(component, place) for component, place in places.items()),
        board=fill(f"{part.kind}.md").rstrip(),
        **target,
    )
    return files


def _launch_row(component: Component, place: str) -> str:
    launch = component.sample.launch
    return f"| `{place}{component.top}.cpp` | {spelled(launch.grid)} | {spelled(launch.block)} |"
