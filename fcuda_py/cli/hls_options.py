"""The options of the commands that read HLS C++."""

from __future__ import annotations

import argparse
from typing import get_args

from fcuda_py.cli.arguments import Once, add_part_options, add_preprocessor_options
from fcuda_py.frontend.hls import Reading
from fcuda_py.hardware.parts import Part, find_part
from fcuda_py.ir.hls_design import Flow
from fcuda_py.options import Options


def add_design_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="HLS C++, or - for standard input")
    parser.add_argument(
        "--top",
        action=Once,
        metavar="NAME",
        help="the top function; optional where only one is never called",
    )
    parser.add_argument(
        "--flow",
        choices=get_args(Flow),
        default="vitis",
        help="whose defaults apply: a Vitis kernel (default), Vivado IP, or Vivado HLS 2020.1",
    )
    add_preprocessor_options(parser)
    add_part_options(parser)


def reading_from(arguments: argparse.Namespace) -> Reading:
    defines, folders = tuple(arguments.defines or ()), tuple(arguments.include_dirs or ())
    return Reading(arguments.flow, defines, folders)


def part_from(arguments: argparse.Namespace) -> Part:
    return find_part(arguments.part or Options.part).at_clock(arguments.clock)
