"""Read what the comment after a port's pragma tells the estimator.

#pragma HLS interface m_axi port=x_1 bundle=gmem1  // same buffer as x; used in 1 of 17 iterations
"""

from __future__ import annotations

import re
from dataclasses import replace

from fcuda_py.ir.hls_design import PERIOD, SAME_BUFFER, HlsModule

_COMMENTED_PORT = r"(?m)^[ \t]*#.*\bport\s*=\s*(\w+).*//.*"
_SAME_BUFFER = re.compile(_COMMENTED_PORT + SAME_BUFFER.format(r"(\w+)"))
_PERIOD = re.compile(_COMMENTED_PORT + PERIOD.format("([1-9][0-9]{0,17})"))


def with_port_notes(design: HlsModule, text: str) -> HlsModule:
    """The design, with the periods and shared buffers that the comments state."""
    periods = dict(_PERIOD.findall(text))
    interfaces = {
        array: replace(interface, period=int(periods.get(array.name, 1)))
        for array, interface in design.interfaces.items()
    }
    return replace(design, interfaces=interfaces, same_buffer=tuple(_SAME_BUFFER.findall(text)))
