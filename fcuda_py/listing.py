"""A design's text, under a header that states its launch and its assumptions."""

from __future__ import annotations

from pathlib import PurePath

from fcuda_py.backend.printer import Listing, print_design
from fcuda_py.hardware.parts import find_part
from fcuda_py.ir.expressions import Array
from fcuda_py.ir.kernel import Kernel
from fcuda_py.options import Options
from fcuda_py.transforms.binding import bram18_by_array
from fcuda_py.version import VERSION


def list_design(design: Kernel, options: Options) -> Listing:
    return print_design(design, _header(design, options))


def _header(kernel: Kernel, options: Options) -> list[str]:
    block = f"set by the block_* ports, up to {kernel.max_threads} threads"
    if kernel.block:
        block = "{} x {} x {} threads".format(*kernel.block)
    aliased = [
        p.source for p in kernel.ports if isinstance(p.parameter, Array) and p.parameter.may_alias
    ]
    overlap = f", except {' and '.join(aliased)}" if aliased else ""
    promises = [
        f"{p.variable.name} is {'a power of two ' * p.power_of_two}from {p.low} to {p.high}."
        for p in kernel.promises
    ]
    assumptions = [
        "The launch is free of data races on a GPU, and its blocks may run in any order.",
        f"The buffers do not overlap{overlap}.",
        "Indices that are computed in 32 bits stay below 2^31.",
        *promises,
        *kernel.assumptions,
    ]
    return [
        f"{kernel.name}, from {PurePath(kernel.loc.source.name).name}, translated by "
        f"fcuda {VERSION} at -O{options.level} for {find_part(options.part).device}.",
        "",
        f"Launch: one call runs the whole grid, of the size in the grid_* ports. Block: {block}.",
        f"On-chip buffers: {sum(bram18_by_array(kernel).values())} BRAM18.",
        "Assumes:",
        *(f"- {assumption}" for assumption in assumptions),
    ]
