"""The user's settings, the same for the command line and for Python."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fcuda_py.ir.expressions import Dim3

DEFAULT_LUTRAM_BYTES = 32768


@dataclass(frozen=True)
class Options:
    """None leaves a setting to `#pragma fcuda` lines in the source, and then to its default."""

    kernel: str | None = None
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE
    include_dirs: tuple[Path, ...] = ()
    block: Dim3 | None = None
    shared_bytes: int | None = None
    ranges: tuple[str, ...] = ()  # n=0:100 or n=2^k,k=5:8
    may_alias: tuple[tuple[str, ...], ...] = ()

    level: int = 2
    unroll: int | None = None
    bram: int | None = None
    lutram: int | None = None
    dsp: int | None = None
    part: str = "u55c"
    clock: float | None = None

    # A typical launch. The design stays right for every other.
    grid: Dim3 | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)  # a number, or @file.npy
    depths: Mapping[str, int] = field(default_factory=dict)  # each buffer's bytes in co-simulation
