"""What one operation costs in time and area, by part and clock.

Small integer operations are wires and LUTs: they have a delay, and several chain in one cycle.
The rest are pipelined cores with a latency in cycles. Figures marked "seen" come from Vitis
reports; the others are scaled from those, and lean to the slow side.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache

from fcuda_py.hardware.parts import Part
from fcuda_py.ir.build import int_value
from fcuda_py.ir.expressions import COMPARISONS, Binary, Call, Cast, Expr, Select, Unary
from fcuda_py.ir.rewrite import subexpressions
from fcuda_py.ir.types import Scalar


@dataclass(frozen=True)
class Operator:
    name: str  # as Vitis calls it
    latency: int = 0  # cycles until the result is ready
    delay: float = 0.0  # ns of logic, where the latency is 0
    dsp: int = 0
    lut: int = 0
    ff: int = 0


WIRE = Operator("wire")

# name: (latency at 3.33 ns, DSP, LUT, FF)
_CORES = {
    "fadd": (6, 2, 198, 318), "fmul": (3, 3, 78, 143), "fdiv": (11, 0, 800, 760),
    "fsqrt": (11, 0, 460, 410), "fexp": (13, 7, 748, 316), "flog": (18, 13, 700, 550),
    "fcmp": (1, 0, 70, 66), "fcvt": (4, 0, 300, 250), "ftrig": (40, 12, 3000, 2500),
    "dadd": (7, 3, 635, 685), "dmul": (7, 8, 127, 388), "ddiv": (30, 0, 3250, 3200),
    "dsqrt": (29, 0, 1900, 1800), "dexp": (29, 26, 2200, 1500), "dlog": (40, 61, 2000, 1900),
    "dcmp": (1, 0, 120, 130), "dcvt": (4, 0, 500, 400), "dtrig": (60, 90, 7000, 6000),
}  # fmt: skip
_MATH = {
    "sqrt": ("sqrt",), "rsqrt": ("sqrt", "div"), "exp": ("exp",), "log": ("log",),
    "sin": ("trig",), "cos": ("trig",), "fmin": ("cmp",), "fmax": ("cmp",), "fabs": (),
    "pow": ("log", "mul", "exp"), "fma": ("mul", "add"),
}  # fmt: skip


@cache
def core(name: str, part: Part) -> Operator:
    latency, dsp, lut, ff = _CORES[name]
    speed = (3.33 if part.fabric == "ultrascale+" else 7.0) / part.period_ns
    return Operator(name, max(math.ceil(latency * speed - 0.1), min(latency, 3)), 0, dsp, lut, ff)


def operator(expr: Expr, part: Part) -> Operator:
    """The hardware for this one node. Its operands and its memory access are not counted."""
    match expr:
        case Binary(op, left) if left.type.is_float:
            job = "cmp" if op in COMPARISONS else {"*": "mul", "/": "div"}.get(op, "add")
            return core(_prefix(left.type) + job, part)
        case Binary("*", left, right):
            constant = int_value(left) or int_value(right)
            if constant is not None and abs(constant).bit_count() <= 2:
                return Operator("add", 0, 1.0, 0, expr.type.bits)
            return Operator("mul", 1, 0, 3 if expr.type.bits <= 32 else 10, 49, 165)
        case Binary("/" | "%", _, right):
            if (divisor := int_value(right)) is None:
                return Operator("div", expr.type.bits + 3, 0, 0, 1738, 2283)
            if abs(divisor).bit_count() > 1:
                return Operator("mul", 2, 0, 4, 120, 200)
        case Binary() | Unary() | Select():
            return Operator("add", 0, 1.0, 0, expr.type.bits)
        case Cast(operand, type) if operand.type.is_float or type.is_float:
            return core(_prefix(type) + "cvt", part)
        case Call(function, _, type) if type.is_float:
            jobs = _MATH.get(function, _MATH.get(function.removesuffix("f"), ("trig",)))
            total = WIRE
            for step in (core(_prefix(type) + job, part) for job in jobs):
                total = replace(
                    step, latency=total.latency + step.latency, dsp=total.dsp + step.dsp
                )
            return total
    return WIRE


def dsp_count(expr: Expr, part: Part) -> int:
    """DSPs that evaluate `expr` once a cycle. Equal subexpressions share their hardware."""
    return sum(operator(node, part).dsp for node in set(subexpressions(expr)))


def _prefix(type: Scalar) -> str:
    return "d" if type.bits > 32 else "f"
