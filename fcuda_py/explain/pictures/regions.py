"""The region graph: compute in blue, transfers in orange, uniform control as nested frames."""

from __future__ import annotations

from collections.abc import Iterator

import networkx as nx

from fcuda_py.analyses.threads.region_graph import Node, region_graph
from fcuda_py.explain.document import Graph, shortened
from fcuda_py.explain.markup import Markup, tag
from fcuda_py.explain.pictures import dot, svg
from fcuda_py.explain.spelling import formula, with_distinct_names
from fcuda_py.ir.effects import arrays_among, own_reads, own_writes
from fcuda_py.ir.expressions import THREAD_IDX, Array, Cast, Load, Space, Var
from fcuda_py.ir.rewrite import bodies, walk
from fcuda_py.ir.statements import (
    Assign,
    Body,
    Declare,
    For,
    If,
    Stmt,
    Store,
    Threads,
    Transfer,
    While,
)

_MOST_LINES, _WIDEST = 8, 60
_LETTER = 5.5  # points; Graphviz measures with fonts that the browser may not have


def draw_regions(body: Body, name: str, caption: str) -> Graph:
    graph = _without_uniform_code(region_graph(with_distinct_names(body)))
    figure = _Figure(graph)
    source = dot.graph("digraph", figure.statements(), compound="true", ranksep=0.2, nodesep=0.3)
    rows = list(figure.outline(None))
    if any(row.lstrip().startswith("*") for row in rows):
        rows.append("(* touches global memory)")
    return Graph(caption, name, source, "\n".join(rows))


def _without_uniform_code(graph: nx.DiGraph[Node]) -> nx.DiGraph[Node]:
    """Only regions, barriers and the control around them stay."""
    for node in list(graph):
        inside = (stmt for stmt in walk([node.stmt]) if not isinstance(stmt, Declare))
        if not any(map(_is_drawn, inside)):
            bridges = [(a, b) for a in graph.pred[node] for b in graph.succ[node]]
            graph.add_edges_from(bridges)
            graph.remove_node(node)
    return graph


def _is_drawn(stmt: Stmt) -> bool:
    return Node(stmt, None).kind not in ("uniform", "control") or _reaches_off_chip(stmt)


def _arrays(stmt: Stmt) -> list[Array]:
    return arrays_among(own_reads(stmt) | own_writes(stmt))


def _reaches_off_chip(stmt: Stmt) -> bool:
    return any(array.space is Space.GLOBAL for array in _arrays(stmt))


class _Figure:
    def __init__(self, graph: nx.DiGraph[Node]) -> None:
        self._graph = graph
        self._numbers = {node: number for number, node in enumerate(graph)}

    def _children(self, parent: Node | None) -> list[Node]:
        return [node for node in self._graph if node.parent is parent]

    def statements(self) -> Iterator[str]:
        yield from self._nodes(None)
        for source, target in self._graph.edges:
            is_back = self._numbers[target] <= self._numbers[source]
            if not (is_back and isinstance(target.stmt, For) and target.stmt.over == "blocks"):
                yield self._edge(source, target)

    def _edge(self, source: Node, target: Node) -> str:
        a, b = self._numbers[source], self._numbers[target]
        if b <= a:
            return dot.statement(f"n{a}:e -> n{b}:e", style="dashed", constraint="false")
        inside = [number for node, number in self._numbers.items() if _lies_in(node, source)]
        if not inside or b in inside:
            return dot.statement(f"n{a} -> n{b}")
        # What follows a loop or a branch goes below its frame, and the arrow starts at the frame.
        return dot.statement(f"n{max(inside)} -> n{b}", ltail=f"cluster_n{a}", minlen=2)

    def _nodes(self, parent: Node | None) -> Iterator[str]:
        for node in self._children(parent):
            name, title = f"n{self._numbers[node]}", self._title(node)
            if node.kind == "control":
                yield f"subgraph cluster_{name} {{"
                yield dot.statement("graph", style="rounded", color=svg.RULE)
                yield _plain(name, title, svg.NEUTRAL_FILL, svg.FAINT)
                yield from self._nodes(node)
                yield "}"
            elif node.kind == "transfer":
                yield _plain(name, title, svg.TRANSFER_FILL, svg.TRANSFER)
            elif node.kind == "barrier":
                yield _plain(name, title, svg.INK, svg.INK, text="white")
            else:
                yield dot.statement(name, shape="plain", label=_table(node, title))

    def outline(self, parent: Node | None) -> Iterator[str]:
        for node in self._children(parent):
            yield self._title(node)
            yield from (f"    {row}" for row in self.outline(node))
            if node.kind in ("compute", "uniform"):
                for text, off_chip in _statements(node.stmt):
                    yield f"  {'*' if off_chip else ' '} {text}"

    def _title(self, node: Node) -> str:
        match stmt := node.stmt:
            case Threads(lanes=lanes):
                limits = zip("xyz", stmt.limits, strict=True)
                notes = [f"{lanes} lanes"] if lanes > 1 else []
                notes += [f"fewer along {axis}" for axis, limit in limits if limit]
                title = ", ".join(["threads", *notes])
            case Transfer(direction, array, buffer):
                way = "into" if direction == "load" else "from"
                title = f"{direction} {array.name} {way} {buffer.name}"
            case For(over="blocks"):
                title = f"for each {stmt.counter.name}"
            case For() | If() | While():
                title = _text(stmt)
            case _:
                title = f"barrier, line {stmt.loc.line}" if node.kind == "barrier" else "once"
        return shortened(title, _WIDEST)


def _lies_in(node: Node, head: Node) -> bool:
    return node.parent is not None and (node.parent is head or _lies_in(node.parent, head))


def _plain(name: str, title: str, fill: str, edge: str, text: str = svg.INK) -> str:
    return dot.statement(
        name,
        label=title,
        shape="box",
        style="filled,rounded",
        height=0.26,
        fillcolor=fill,
        color=edge,
        fontcolor=text,
    )


def _statements(region: Stmt) -> list[tuple[str, bool]]:
    """Those that tell the most, each with whether it touches global memory."""
    every = [(stmt, depth) for stmt, depth in _nested((region,), 0) if _text(stmt)]
    ranked = sorted(
        (stmt for stmt, _ in every),
        key=lambda stmt: (not _reaches_off_chip(stmt), not _arrays(stmt), not bodies(stmt)),
    )
    shown = set(map(id, ranked[:_MOST_LINES]))
    rows = [
        (f"{stmt.loc.line or '':>2} {' ' * depth}{_text(stmt)}", _reaches_off_chip(stmt))
        for stmt, depth in every
        if id(stmt) in shown
    ]
    if len(every) > len(rows):
        rows.append((f"and {len(every) - len(rows)} more", False))
    return [(shortened(text, _WIDEST), off_chip) for text, off_chip in rows]


def _nested(body: Body, depth: int) -> Iterator[tuple[Stmt, int]]:
    for stmt in body:
        yield stmt, depth
        for inner in bodies(stmt):
            yield from _nested(inner, depth + bool(_text(stmt)))


def _text(stmt: Stmt) -> str:
    match stmt:
        case Assign(value=Cast(operand=Var() as index)) if index in THREAD_IDX:
            return ""
        case Assign(target, value):
            return f"{target.name} = {formula(value)}"
        case Store(array, index, value):
            return f"{formula(Load(array, index))} = {formula(value)}"
        case For(counter, _, stop):
            return f"for ({counter.name} < {formula(stop)})"
        case If(condition) | While(condition):
            return f"{type(stmt).__name__.lower()} ({formula(condition)})"
    return ""


def _table(node: Node, title: str) -> Markup:
    head = tag("font", title, color="white")
    rows = [
        tag("tr", tag("td", head, bgcolor=svg.COMPUTE if node.kind == "compute" else svg.FAINT))
    ]
    for text, off_chip in _statements(node.stmt):
        fill = svg.TRANSFER_FILL if off_chip else svg.COMPUTE_FILL
        code = tag("font", text.replace(" ", "\N{NO-BREAK SPACE}"), face=dot.MONO, point_size=9)
        rows.append(
            tag(
                "tr",
                tag("td", code, align="left", bgcolor=fill, width=round(len(text) * _LETTER) + 8),
            )
        )
    return tag("table", rows, border=0, cellspacing=0, cellpadding=3)
