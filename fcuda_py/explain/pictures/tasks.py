"""A dataflow region: its tasks, the FIFOs between them, and the buffers at either end."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from fcuda_py.explain.document import Graph
from fcuda_py.explain.facts.schedule import kind_of
from fcuda_py.explain.pictures import dot, svg
from fcuda_py.ir.effects import arrays_among, effects
from fcuda_py.ir.expressions import Space
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Dataflow, Task


def draw_tasks(region: Dataflow, name: str, caption: str) -> Graph:
    tasks = {task.name: task for task in find(region.body, Task)}
    edges = list(_edges(list(tasks.values())))
    nodes = {end: None for source, target, _ in edges for end in (source, target)}
    statements = [_node(node, node in tasks) for node in nodes]
    statements += [
        dot.statement(f"{dot.quoted(source)} -> {dot.quoted(target)}", label=f" {label}")
        for source, target, label in edges
    ]
    rows = [f"{a} -> {b}{f' ({label})' if label else ''}" for a, b, label in edges]
    return Graph(caption, name, dot.graph("digraph", statements, ranksep=0.25), "\n".join(rows))


def _edges(tasks: list[Task]) -> Iterator[tuple[str, str, str]]:
    """FIFOs lead from an earlier task to a later one."""
    for task in tasks:
        for array in arrays_among(effects(task).reads):
            if array.space is Space.GLOBAL and kind_of(task.name) != "store":
                yield f"{array.name}[]", task.name, ""
    for first, second in combinations(tasks, 2):
        between = arrays_among(effects(first).symbols & effects(second).symbols)
        if names := [array.name for array in between if array.space is not Space.GLOBAL]:
            yield first.name, second.name, ", ".join(names)
    for task in tasks:
        for array in arrays_among(effects(task).writes):
            if array.space is Space.GLOBAL and kind_of(task.name) != "load":
                yield task.name, f"{array.name}[]", ""


def _node(name: str, is_task: bool) -> str:
    fill, edge = svg.NEUTRAL_FILL, svg.FAINT
    if is_task:
        computes = kind_of(name) == "compute"
        fill, edge = (
            (svg.COMPUTE_FILL, svg.COMPUTE) if computes else (svg.TRANSFER_FILL, svg.TRANSFER)
        )
    shape = "box" if is_task else "cylinder"
    return dot.statement(
        dot.quoted(name),
        shape=shape,
        style="filled,rounded",
        height=0.3,
        fillcolor=fill,
        color=edge,
    )
