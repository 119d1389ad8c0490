"""A tile as a grid of cells: the elements that are touched, and the bursts through them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fcuda_py.explain.document import Picture, counted
from fcuda_py.explain.facts.footprints import Footprint, Run
from fcuda_py.explain.markup import Markup, tag
from fcuda_py.explain.pictures import svg

_FOLD = 32  # cells in a line, where the tile is one long row
_MOST_LINES, _MOST_COLUMNS = 40, 96
_TEXT_LINES = 20

Line = tuple[tuple[int, ...], int]  # a row of the tile, and the column at which the line starts


def draw_footprint(footprint: Footprint, usual: Footprint, array: str, block: str) -> Picture:
    """It is drawn on the grid of the `usual` one if it fits there, so that clipping shows."""
    grid = _Grid(usual)
    if not all(map(grid.holds, footprint.runs)):
        grid = _Grid(footprint)
    elements = sum(run.length for run in footprint.touched)
    parts = [
        f"{block} {'touches' if footprint.exact else 'may touch'} {counted(elements, 'element')}"
    ]
    for verb, runs in (("reads", footprint.fetches), ("writes", footprint.flushes)):
        if runs:
            moved = sum(run.length for run in runs)
            parts.append(f"{verb} {moved:,} in {counted(len(runs), 'burst')}")
    caption = ", ".join(parts) + "." + " Only the start is shown." * grid.is_cut
    return Picture(
        caption, _shapes(grid, footprint, array), "\n".join(_rows(grid, footprint, array))
    )


class _Grid:
    def __init__(self, footprint: Footprint) -> None:
        runs = footprint.runs
        self._left = min(run.column for run in runs)
        span = max(run.column + run.length for run in runs) - self._left
        folds = len({run.row for run in runs}) == 1 or span > _MOST_COLUMNS
        fold = _FOLD if span <= _FOLD * _MOST_LINES / 2 else 2 * _FOLD
        self.columns = min(span, fold) if folds else span
        lines = sorted({line for run in runs for line, _, _ in self._pieces(run)})
        self.is_cut = len(lines) > _MOST_LINES
        self.lines = {line: number for number, line in enumerate(lines[:_MOST_LINES])}

    def _pieces(self, run: Run) -> Iterator[tuple[Line, int, int]]:
        column, end = run.column, run.column + run.length
        while column < end:
            start = column - (column - self._left) % self.columns
            stop = min(end, start + self.columns)
            yield (run.row, start), column - start, stop - start
            column = stop

    def holds(self, run: Run) -> bool:
        return all(line in self.lines for line, _, _ in self._pieces(run))

    def pieces(self, run: Run) -> list[tuple[int, int, int]]:
        """The line, first cell and end of each part of the run that is shown."""
        return [(self.lines[at], a, b) for at, a, b in self._pieces(run) if at in self.lines]


def _heads(grid: _Grid, footprint: Footprint, array: str) -> list[str]:
    """The first element in use on each line."""
    heads, lines = [""] * len(grid.lines), list(grid.lines)
    pieces = (piece for run in footprint.runs for piece in grid.pieces(run))
    for number, first, _ in sorted(pieces, reverse=True):
        row, column = lines[number]
        address = footprint.address(row, column + first)
        heads[number] = f"{array}[{'...' if address is None else address}]"
    return heads


def _shapes(grid: _Grid, footprint: Footprint, array: str) -> Markup:
    heads = _heads(grid, footprint, array)
    cell = 15 if grid.columns <= 40 else 9
    left, top = max(map(len, heads)) * svg.LETTER + 12, 4
    width, height = grid.columns * cell, len(heads) * cell
    shapes = [svg.box(left, top, width, height, svg.NEUTRAL_FILL)]
    fill = "#a9cbf3" if footprint.exact else svg.COMPUTE_FILL
    for row, first, end in (piece for run in footprint.touched for piece in grid.pieces(run)):
        shapes.append(
            svg.box(left + first * cell, top + row * cell, (end - first) * cell, cell, fill)
        )
    rules = [f"M{left + n * cell:.1f} {top}v{height}" for n in range(grid.columns + 1)]
    rules += [f"M{left:.1f} {top + n * cell}h{width}" for n in range(len(heads) + 1)]
    shapes.append(tag("path", d="".join(rules), stroke="white"))
    both = bool(footprint.fetches and footprint.flushes)
    kinds = (footprint.fetches, svg.TRANSFER, -0.2), (footprint.flushes, svg.STORE, 0.2)
    for runs, stroke, aside in kinds:
        for run in runs:
            for number, (row, first, end) in enumerate(grid.pieces(run)):
                x, y = left + first * cell, top + (row + 0.5 + aside * both) * cell
                start = x + (0 if number else cell / 2)
                shapes.append(svg.line(start, y, left + end * cell - 1, y, stroke, stroke_width=2))
                if not number:
                    shapes.append(tag("circle", cx=start, cy=y, r=cell / 4, fill=stroke))
    every = 1 if cell > 12 else 2
    for row, head in list(enumerate(heads))[::every]:
        shapes.append(
            svg.label(left - 6, top + (row + 0.5) * cell, head, "end", svg.FAINT, font_size=11)
        )
    return svg.drawing(left + width + 4, top + height + 4, shapes)


def _rows(grid: _Grid, footprint: Footprint, array: str) -> Iterator[str]:
    cells = [["."] * grid.columns for _ in grid.lines]

    def mark(runs: Sequence[Run], sign: str) -> None:
        for row, first, end in (piece for run in runs for piece in grid.pieces(run)):
            cells[row][first:end] = sign * (end - first)

    bursts = [*footprint.fetches, *footprint.flushes]
    mark(bursts, "-")
    mark(footprint.touched, "#")
    mark([burst._replace(length=1) for burst in bursts], ">")
    heads = _heads(grid, footprint, array)[:_TEXT_LINES]
    for head, row in zip(heads, cells, strict=False):
        yield f"{head:>{max(map(len, heads))}} {''.join(row)}"
    if len(cells) > len(heads):
        yield "..."
