"""Off-chip accesses that cannot burst, and copies that Vitis does not support."""

from __future__ import annotations

from collections.abc import Iterator

from fcuda_py.hardware.model.bandwidth import aliased_ports
from fcuda_py.hardware.model.steps import Memcpy, Pipeline, Plan, all_steps
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.expressions import Space
from fcuda_py.ir.hls_design import HlsModule

_SHORT_BURST = 4  # neighbours in one iteration, from which their request counts as a burst


def check_ports(plan: Plan) -> Iterator[Diagnostic]:
    for step in all_steps(plan.top):
        if isinstance(step, Memcpy):
            yield from _memcpy(plan, step)
        elif isinstance(step, Pipeline):
            for flow in plan.scheduled[step.circuit].traffic:
                is_all_runs = all(len(run) >= _SHORT_BURST for run in flow.runs)
                if flow.obstacle and not (flow.interface.manual or is_all_runs):
                    first, verb = flow.accesses[0], "writing" if flow.is_store else "reading"
                    message = f"no burst for {verb} '{first.array.name}': {flow.obstacle}"
                    yield Diagnostic("remark", "no-burst", message, first.loc)
    yield from _dependences(plan)
    yield from _aliases(plan.target.design)


def _memcpy(plan: Plan, step: Memcpy) -> Iterator[Diagnostic]:
    copy = step.copy
    for array in (copy.target, copy.source):
        if array.space is not Space.GLOBAL and plan.target.design.storage_of(array).partitions:
            message = f"memcpy takes '{array.name}' as bytes, but it is partitioned: copy in a loop"
            yield Diagnostic("error", "memcpy-partitioned", message, copy.loc)
    if not step.off_chip:
        message = "memcpy is supported only to or from an m_axi port: copy in a loop"
        yield Diagnostic("warning", "memcpy-on-chip", message, copy.loc)


def _dependences(plan: Plan) -> Iterator[Diagnostic]:
    design = plan.target.design
    bundles = [interface.bundle for interface in design.interfaces.values()]
    for directive in design.directives:
        for array in directive.subject or () if directive.name == "dependence" else ():
            interface = design.interfaces.get(array)
            if interface and bundles.count(interface.bundle) > 1:
                message = (
                    f"'dependence' is unsupported on '{array.name}', which shares the bundle "
                    f"'{interface.bundle}': give it a bundle of its own"
                )
                yield Diagnostic("error", "pragma-conflict", message, directive.loc)


def _aliases(design: HlsModule) -> Iterator[Diagnostic]:
    named: set[str] = set()
    for alias in (d for d in design.directives if d.name == "alias" and d.in_top):
        ports = aliased_ports(design, alias)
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
