"""A tile as a grid of cells: the elements that are touched, and the bursts through them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from fcuda_py.explain.document import Picture, counted, shortened
from fcuda_py.explain.facts.footprints import Footprint, Run
from fcuda_py.explain.markup import Markup, tag
from fcuda_py.explain.pictures import svg

_MOST_LINES, _MOST_COLUMNS = 40, 200
_TEXT_LINES, _TEXT_COLUMNS = 20, 72

Line = tuple[tuple[int, ...], int]  # a row of the tile, and the column at which the line starts


def draw_footprints(blocks: Mapping[str, Footprint], array: str) -> list[Picture]:
    """On one grid if their coordinates are alike, so that clipping shows."""
    grids = [_Grid(footprint.runs) for footprint in blocks.values()]
    common = _Grid([run for footprint in blocks.values() for run in footprint.runs])
    if common.cells <= 1.5 * max(grid.cells for grid in grids) and not common.is_cut:
        grids = [common] * len(grids)
    return [
        _draw(f, grid, array, name) for (name, f), grid in zip(blocks.items(), grids, strict=True)
    ]


def _draw(footprint: Footprint, grid: _Grid, array: str, block: str) -> Picture:
    elements = sum(run.length for run in footprint.touched)
    parts = [
        f"{block} {'touches' if footprint.exact else 'may touch'} {counted(elements, 'element')}"
    ]
    for verb, runs in (("reads", footprint.fetches), ("writes", footprint.flushes)):
        if runs:
            moved = sum(run.length for run in runs)
            parts.append(f"{verb} {moved:,} in {counted(len(runs), 'burst')}")
    caption = ", ".join(parts) + "." + (" Only the start is shown." if grid.is_cut else "")
    return Picture(
        caption, _shapes(grid, footprint, array), "\n".join(_rows(grid, footprint, array))
    )


class _Grid:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._left = min(run.column for run in runs)
        span = max(run.column + run.length for run in runs) - self._left
        folds = len({run.row for run in runs}) == 1 or span > _MOST_COLUMNS
        fold = 32 if span <= 640 else 64 if span <= 2560 else 128
        self.columns = min(span, fold) if folds else span
        lines = sorted({line for run in runs for line, _, _ in self._pieces(run)})
        self.is_cut = len(lines) > _MOST_LINES
        self.lines = {line: number for number, line in enumerate(lines[:_MOST_LINES])}

    def _pieces(self, run: Run) -> Iterator[tuple[Line, int, int]]:
        column, end = run.column, run.column + run.length
        end = min(end, column + (_MOST_LINES + 1) * self.columns)
        while column < end:
            start = column - (column - self._left) % self.columns
            stop = min(end, start + self.columns)
            yield (run.row, start), column - start, stop - start
            column = stop

    @property
    def cells(self) -> int:
        return self.columns * len(self.lines)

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
    side = max(grid.columns, len(heads))
    cell = 16 if side <= 36 else 8 if side <= 80 else 4
    tall = 16 if cell == 16 and len(heads) <= 24 else 8  # any less, and bursts blur into a hatch
    left = round(max(map(len, heads)) * svg.LETTER) + 12
    width, height = grid.columns * cell, len(heads) * tall
    touched = "".join(
        f"M{first * cell} {row * tall}h{(end - first) * cell}v{tall}H{first * cell}z"
        for run in footprint.touched
        for row, first, end in grid.pieces(run)
    )
    cells = [
        svg.box(0, 0, width, height, svg.NEUTRAL_FILL),
        tag("path", d=touched, fill="#a9cbf3" if footprint.exact else svg.COMPUTE_FILL),
    ]
    rules = [f"M{n * cell} 0v{height}" for n in range(grid.columns + 1) if cell > 4]
    rules += [f"M0 {n * tall}h{width}" for n in range(len(heads) + 1)]
    cells.append(tag("path", d="".join(rules), stroke="white"))
    aside = tall // 4 if footprint.fetches and footprint.flushes else 0
    cells += _bursts(grid, footprint.fetches, cell, tall, tall // 2 - aside, svg.TRANSFER)
    cells += _bursts(grid, footprint.flushes, cell, tall, tall // 2 + aside, svg.STORE)
    for row, head in list(enumerate(heads))[:: 1 if tall == 16 else 4]:
        cells.append(svg.label(-6, (row + 0.5) * tall, head, "end", svg.FAINT, font_size=11))
    moved = tag("g", cells, transform=f"translate({left} 6)")
    return svg.drawing(left + width + 4, height + 10, moved)


def _bursts(
    grid: _Grid, runs: Sequence[Run], cell: int, tall: int, down: int, ink: str
) -> list[Markup]:
    lines, dots = [], []
    for run in runs:
        for number, (row, first, end) in enumerate(grid.pieces(run)):
            start = f"M{first * cell + (0 if number else cell // 2)} {row * tall + down}"
            lines.append(f"{start}H{end * cell - 1}")
            if not number:
                dots.append(f"{start}h0")
    if not runs:
        return []
    return [
        tag("path", d="".join(lines), stroke=ink, stroke_width=tall / 8),
        tag("path", d="".join(dots), stroke=ink, stroke_width=tall // 2, stroke_linecap="round"),
    ]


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
        yield f"{head:>{max(map(len, heads))}} {shortened(''.join(row), _TEXT_COLUMNS)}"
    if len(cells) > len(heads):
        yield "..."
