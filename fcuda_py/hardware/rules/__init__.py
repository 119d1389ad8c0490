"""What Vitis rejects, ignores or builds slowly.

An error is something that Vitis rejects, or that it does not do although the text asks for it.
A warning is something that works only for now, or that Vitis rearranges by itself.
A remark is a cost that may be the algorithm's own: a gather cannot burst, however it is written.
"""

from __future__ import annotations

from fcuda_py.hardware.model.steps import ScheduledDesign
from fcuda_py.hardware.rules.carried_scalars import check_carried_scalars
from fcuda_py.hardware.rules.channels import check_channels
from fcuda_py.hardware.rules.loops import check_loops
from fcuda_py.hardware.rules.ports import check_ports
from fcuda_py.hardware.rules.pragmas import check_pragmas
from fcuda_py.hardware.rules.request_queues import check_request_queues
from fcuda_py.ir.diagnostics import Diagnostic


def lint(design: ScheduledDesign) -> list[Diagnostic]:
    """Each finding once, in the order of the text."""
    module = design.target.module
    found = [
        *module.findings,
        *check_pragmas(module),
        *check_loops(design),
        *check_ports(design),
        *check_request_queues(module),
        *check_channels(design),
        *check_carried_scalars(module),
    ]
    return sorted(dict.fromkeys(found), key=lambda d: (d.loc.source.name, d.loc.line, d.loc.column))
