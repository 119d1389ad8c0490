"""A design's text, under a header that states its launch and its assumptions."""

from __future__ import annotations

from pathlib import PurePath

from fcuda_py.backend.printer import Listing, print_design
from fcuda_py.contracting import draw_up, terms_of
from fcuda_py.hardware.parts import find_part
from fcuda_py.ir.contract import Contract
from fcuda_py.ir.kernel import Kernel
from fcuda_py.options import Options
from fcuda_py.transforms.binding import bram18_by_array
from fcuda_py.version import VERSION


def list_design(design: Kernel, options: Options) -> Listing:
    contract = draw_up(design)
    return print_design(design, contract, _header(design, contract, options))


def _header(kernel: Kernel, contract: Contract, options: Options) -> list[str]:
    block = f"set by the block_* ports, up to {contract.max_block_threads} threads"
    if contract.block:
        block = "{} x {} x {} threads".format(*contract.block)
    return [
        f"{kernel.name}, from {PurePath(kernel.loc.source.name).name}, translated by "
        f"fcuda {VERSION} at -O{options.level} for {find_part(options.part).device}.",
        "",
        f"Launch: one call runs the whole grid, of the size in the grid_* ports. Block: {block}.",
        f"On-chip buffers: {sum(bram18_by_array(kernel).values())} BRAM18.",
        "Assumes:",
        *(f"- {sentence}" for sentence in (*terms_of(contract), *contract.unchecked)),
    ]
