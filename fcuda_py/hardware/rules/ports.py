"""Off-chip accesses that cannot burst, and copies that Vitis does not support."""

from __future__ import annotations

from collections.abc import Iterator

from fcuda_py.hardware.model.bandwidth import aliased_ports
from fcuda_py.hardware.model.steps import Memcpy, Pipeline, ScheduledDesign, all_steps
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.expressions import Space
from fcuda_py.ir.hls_design import HlsModule

_SHORT_BURST = 4  # neighbours in one iteration, from which their request counts as a burst


def check_ports(design: ScheduledDesign) -> Iterator[Diagnostic]:
    for step in all_steps(design.top):
        if isinstance(step, Memcpy):
            yield from _memcpy(design, step)
        elif isinstance(step, Pipeline):
            for flow in design.scheduled[step.circuit].traffic:
                is_all_runs = all(len(run) >= _SHORT_BURST for run in flow.runs)
                if flow.obstacle and not (flow.interface.manual or is_all_runs):
                    first, verb = flow.accesses[0], "writing" if flow.is_store else "reading"
                    message = f"no burst for {verb} '{first.array.name}': {flow.obstacle}"
                    yield Diagnostic("remark", "no-burst", message, first.loc)
    yield from _dependences(design)
    yield from _aliases(design.target.module)


def _memcpy(design: ScheduledDesign, step: Memcpy) -> Iterator[Diagnostic]:
    copy = step.copy
    for array in (copy.target, copy.source):
        if array.space is not Space.GLOBAL and design.target.module.storage_of(array).partitions:
            message = f"memcpy takes '{array.name}' as bytes, but it is partitioned: copy in a loop"
            yield Diagnostic("error", "memcpy-partitioned", message, copy.loc)
    if not step.off_chip:
        message = "memcpy is supported only to or from an m_axi port: copy in a loop"
        yield Diagnostic("warning", "memcpy-on-chip", message, copy.loc)


def _dependences(design: ScheduledDesign) -> Iterator[Diagnostic]:
    module = design.target.module
    bundles = [interface.bundle for interface in module.interfaces.values()]
    for directive in module.directives:
        for array in directive.subject or () if directive.name == "dependence" else ():
            interface = module.interfaces.get(array)
            if interface and bundles.count(interface.bundle) > 1:
                message = (
                    f"'dependence' is unsupported on '{array.name}', which shares the bundle "
                    f"'{interface.bundle}': give it a bundle of its own"
                )
                yield Diagnostic("error", "pragma-conflict", message, directive.loc)


def _aliases(module: HlsModule) -> Iterator[Diagnostic]:
    named: set[str] = set()
    for alias in (d for d in module.directives if d.name == "alias" and d.in_top):
        ports = aliased_ports(module, alias)
        interfaces = [interface for interface in ports.values() if interface]
        rules = {
            "be m_axi ports": len(interfaces) == len(ports),
            "be on different bundles": len({i.bundle for i in interfaces}) == len(interfaces),
            "have the same depth": len({i.depth for i in interfaces}) < 2,
            "be in no other 'alias'": named.isdisjoint(ports),
        }
        for rule in (rule for rule, holds in rules.items() if not holds):
            message = f"the ports of an 'alias' must {rule}"
            yield Diagnostic("error", "pragma-conflict", message, alias.loc)
        named.update(ports)
