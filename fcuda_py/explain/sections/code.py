"""The source beside its design."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from fcuda_py.explain.document import Panes, Section
from fcuda_py.explain.record import Record
from fcuda_py.ir.diagnostics import Diagnostic, Remark
from fcuda_py.ir.rewrite import walk
from fcuda_py.ir.source import Loc

_SHORT_FILE = 120  # lines; of a longer one, only what is near the kernel's code is shown
_NEAR = 6


def code(record: Record) -> Section:
    translation = record.translation
    kernel, log = translation.source_kernel, translation.log
    notes: list[Remark | Diagnostic] = [*log.warnings, *log.remarks]
    places = [kernel.loc, *(stmt.loc for stmt in walk(kernel.body)), *(n.loc for n in notes)]
    places += [line.loc for line in translation.listing.lines]
    panes = Panes(list(_excerpts(places)), notes, translation.top, translation.listing.lines)
    return Section("code", "Source and design", [panes])


def _excerpts(places: Iterable[Loc]) -> Iterator[Loc]:
    wanted = [loc for loc in places if loc.line]
    for source in dict.fromkeys(loc.source for loc in wanted):
        last = len(source.text.rstrip("\n").split("\n"))
        reach = last if last <= _SHORT_FILE else _NEAR
        lines = {loc.line for loc in wanted if loc.source == source}
        near = {n for at in lines for n in range(max(at - reach, 1), min(at + reach, last) + 1)}
        yield from (Loc(source, number) for number in sorted(near))
