"""The choices that trade speed for memory, and the order in which a tight budget gives them up."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeVar

from fcuda_py.ir.expressions import Array, Dim3
from fcuda_py.ir.kernel import Kernel
from fcuda_py.options import Options
from fcuda_py.transforms.canonical.assume_values import Values
from fcuda_py.transforms.decoupling.decouple_threads import Decoupling
from fcuda_py.transforms.storage.bind_storage import bram18_by_array

T = TypeVar("T")

_DEFAULT_LANES = 16
_CONVERGING_LANES = 4  # more would seldom agree


@dataclass(frozen=True)
class Plan:
    optimise: bool = True
    stencil: bool = False  # one scan through line buffers, in place of the choices below
    forward: bool = False  # whether shared arrays that only stage data give way to tiles
    merge: Dim3 | None = None  # blocks that become one
    decoupling: Decoupling | None = None  # in place of the choices below
    tile: int = 16384  # the most elements in one buffer
    strip: int = 4096  # the same, where we are free to choose
    strip_length: int = 256  # the most rounds of a loop in one strip
    direct: frozenset[Array] = frozenset()  # global arrays that get no buffer
    roomy: bool = True  # whether buffers may live long: tables, renamed arrays, moved transfers
    interchange: bool = True
    lanes: int = _DEFAULT_LANES
    copies: int = 32  # of a statement in one lane, from unrolled loops
    coarsen: bool = False  # whether the lanes' statements are interleaved
    gapped: bool = False
    converge: bool = False  # whether merged threads test at run time that they agree on a branch
    across_blocks: bool = False  # whether lanes serve different blocks, where they can
    lockstep: bool = False  # whether a warp runs side by side where it shuffles
    fabric: bool = False  # whether adders leave their DSPs to the multipliers
    banks: int = 256  # the most in one array
    tile_banks: int = 1024  # the same, in the buffer of a transfer
    streamlined: bool = False  # known rounds are written out, and nests become one pipeline
    port_bits: int = 0  # the widest port; 0 leaves every burst a `memcpy`
    overlap: bool = False
    share: bool = True
    assumed: Values = ()  # the arguments that it is built for
    fallback: Plan | None = None  # of the design for all others
    given_up: tuple[str, ...] = ()

    def without(self, loss: str) -> Plan:
        return replace(self, given_up=tuple(dict.fromkeys([*self.given_up, loss])))


def first_plan(options: Options) -> Plan:
    merge = options.coarsen_blocks
    plan = Plan(forward=bool(merge), merge=merge, lanes=options.unroll or _DEFAULT_LANES)
    return _coarsened(plan, options)


def bram18(design: Kernel) -> int:
    return sum(bram18_by_array(design).values())


def _coarsened(plan: Plan, options: Options) -> Plan:
    """With `--unroll` as well, that many merged threads run side by side."""
    converge = options.convergence == "dynamic"
    if not (options.coarsen or converge):
        return plan
    factor, gapped = options.coarsen or (1 if options.unroll else _CONVERGING_LANES, False)
    lanes = factor * (options.unroll or 1)
    return replace(plan, lanes=lanes, coarsen=True, gapped=gapped, converge=converge)
