"""From CUDA source to the IR of one thread.

text -> preprocessor -> syntax/ -> semantics/ -> memory/ -> Kernel
        tokens          slices,    types, names,  no structs,
                        trees      inlining       no pointers
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from fcuda_py.frontend.preprocess.preprocessor import preprocess
from fcuda_py.frontend.program import Program
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.source import Source

__all__ = ["Program", "read_program"]


def read_program(
    source: Source,
    defines: Sequence[str],
    include_dirs: Sequence[Path],
    log: Log,
    undefines: Sequence[str] = (),
) -> Program:
    stream = preprocess(source, defines, include_dirs, log, undefines=undefines)
    return Program(source, stream, log)
