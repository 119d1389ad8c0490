"""From HLS C++ text to an `HlsModule`, through the same parser and the same walk as CUDA.

Only cost and lint depend on the result, so it keeps widths, addresses and control exactly, but not
every value: an `ap_fixed` is an integer of its width.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fcuda_py.frontend.hls.assembly import Assembler
from fcuda_py.frontend.hls.library import library_tokens
from fcuda_py.frontend.hls.port_notes import with_port_notes
from fcuda_py.frontend.hls.pragma_text import split_pragma
from fcuda_py.frontend.hls.top import find_top, own_slices, walk_top
from fcuda_py.frontend.hls.walk import DesignWalker, as_written
from fcuda_py.frontend.preprocess.preprocessor import preprocess
from fcuda_py.frontend.syntax.name_table import NameTable, Unit
from fcuda_py.frontend.syntax.slicer import slice_file
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.hls_design import Directive, Flow, HlsModule
from fcuda_py.ir.source import Loc, Source

_ALWAYS_DEFINED = ("assert(...)=((void)0)",)  # AMD's headers all include <cassert>


@dataclass(frozen=True)
class Reading:
    """What a project's settings add to the text."""

    flow: Flow = "vitis"
    defines: tuple[str, ...] = ()
    include_dirs: tuple[Path, ...] = ()


def read_design(source: Source, top: str | None, reading: Reading) -> HlsModule:
    """Parse and elaborate the text. With no `top`, it is the one function that none calls."""
    defines = (*_ALWAYS_DEFINED, *reading.defines)
    stream = preprocess(source, defines, reading.include_dirs, Log(), cuda=False)
    library = library_tokens(stream)
    unit = Unit([*library, *stream.tokens], len(library))
    root = slice_file(unit)
    missing = tuple(h for h in stream.missing_headers if not h.startswith(("ap_", "hls_")))
    walker = DesignWalker(unit, root, missing)
    walker.out.loc = Loc(source)
    scope, ports = walk_top(walker, find_top(walker, root, top))
    design = Assembler(walker, ports, reading.flow).assemble(scope, [*_at_file_scope(unit, root)])
    return with_port_notes(design, source.text)


def _at_file_scope(unit: Unit, root: NameTable) -> Iterator[Directive]:
    spans = [range(piece.start, piece.end) for piece in own_slices(root)]
    for at in range(unit.library_length, len(unit.tokens)):
        token = unit.tokens[at]
        is_outside = token.kind == "pragma" and not any(at in span for span in spans)
        if is_outside and (text := split_pragma(token.text, token.loc)):
            yield as_written(text, token.loc)
