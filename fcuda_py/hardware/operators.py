"""What one operation costs in time and area, by part and clock.

Small integer operations are LUTs: they have a delay, and several chain in one cycle. The rest are
pipelined cores, which fill whole cycles. Adders and multipliers are as seen in Vitis reports;
where reports show nothing, or zeros, the figures are recalled and lean to the slow side.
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

USABLE_PERIOD = 0.73  # Vitis keeps the rest as clock uncertainty


@dataclass(frozen=True)
class Operator:
    name: str  # as Vitis calls it
    latency: int = 0  # registers between its inputs and its result
    delay: float = 0.0  # the share of a cycle that its logic fills
    dsp: int = 0
    lut: int = 0
    ff: int = 0
    shared: bool = False  # operations that never start in the same cycle use one instance


WIRE = Operator("wire")

_PERIODS = (10.0, 4.5, 4.0, 3.3, 2.5)  # ns
# Latency on UltraScale+ at each of those periods, and on the 7 series at 10 ns; DSP, LUT, FF.
_CORES = {
    "fadd":        ((3, 4, 6, 6, 10),      4,  2,  198,  318),
    "fadd_fabric": ((1, 3, 3, 4, 7),       3,  0,  338,  243),
    "fmul":        ((2, 3, 3, 3, 5),       3,  3,  78,   143),
    "fdiv":        ((8, 9, 11, 11, 15),    15, 0,  800,  760),
    "fsqrt":       ((7, 9, 11, 11, 15),    15, 0,  460,  410),
    "fexp":        ((7, 9, 12, 13, 20),    9,  7,  748,  316),
    "flog":        ((8, 12, 14, 18, 22),   12, 13, 700,  550),
    "ftrig":       ((20, 30, 35, 40, 55),  35, 12, 3000, 2500),
    "fcmp":        ((1, 1, 1, 1, 2),       1,  0,  70,   66),
    "fconvert":    ((3, 4, 4, 4, 6),       5,  0,  300,  250),
    "fresize":     ((1, 1, 1, 1, 2),       1,  0,  100,  100),
    "dadd":        ((4, 5, 7, 7, 13),      6,  3,  635,  685),
    "dadd_fabric": ((2, 4, 4, 5, 8),       4,  0,  750,  550),
    "dmul":        ((4, 5, 5, 7, 11),      6,  8,  127,  388),
    "ddiv":        ((21, 30, 30, 30, 58),  58, 0,  3250, 3200),
    "dsqrt":       ((16, 29, 29, 29, 56),  56, 0,  1900, 1800),
    "dexp":        ((12, 20, 25, 29, 40),  17, 26, 2200, 1500),
    "dlog":        ((18, 30, 35, 40, 55),  30, 61, 2000, 1900),
    "dtrig":       ((35, 50, 55, 60, 85),  55, 90, 7000, 6000),
    "dcmp":        ((1, 1, 1, 1, 2),       1,  0,  120,  130),
    "dresize":     ((1, 1, 1, 1, 2),       1,  0,  100,  100),
    "dconvert":    ((3, 4, 4, 4, 6),       5,  0,  500,  400),
}  # fmt: skip

# The cores that a function of <math.h> runs through. One that is not listed costs as `sin` does.
_MATH = {
    name: tuple(jobs.split())
    for names, jobs in {
        "fabs abs copysign isnan isinf isfinite signbit": "",
        "fmin fmax floor ceil trunc rint nearbyint round ldexp scalbn logb ilogb": "cmp",
        "lrint llrint lround llround": "convert",
        "f32_to_f16 f32_to_f16_rz": "resize",
        "sqrt": "sqrt",
        "rsqrt": "sqrt div",
        "recip fmod remainder": "div",
        "hypot": "mul add sqrt",
        "exp exp2 exp10 expm1": "exp",
        "log log2 log10 log1p": "log",
        "pow cbrt": "log mul exp",
        "sinh cosh tanh": "exp add div",
        "fma": "mul add",
        "fdim": "add",
    }.items()
    for name in names.split()
}

# Nanoseconds on UltraScale+: fixed, and for each bit. Then LUTs for each bit.
_LOGIC = {
    "add": (0.65, 0.011, 1.2),
    "compare": (0.6, 0.011, 1.0),
    "bitwise": (0.3, 0.0, 1.0),
    "select": (0.4, 0.0, 1.0),
    "shift": (1.0, 0.012, 3.0),
    "ram": (1.24, 0.0, 0.0),
}
_SEVEN_SERIES_SLOWDOWN = 2.5
_DSP_INPUTS = {"ultrascale+": (27, 18), "7-series": (25, 18)}
_DSP_DELAY_NS = 3.4


@cache
def core(name: str, part: Part) -> Operator:
    """A floating-point core, such as `fadd` or `dsqrt`."""
    latencies, seven_series, dsp, lut, ff = _CORES[name]
    period = part.period_ns
    if part.fabric == "7-series":
        latency = math.ceil(seven_series * max(1.0, _PERIODS[0] / period))
    else:
        met = [n for n, least in zip(latencies, _PERIODS, strict=True) if period >= least]
        latency = met[0] if met else math.ceil(latencies[-1] * _PERIODS[-1] / period)
    return Operator(name, latency, 1.0, dsp, lut, ff, shared=True)


def without_dsps(adder: Operator, part: Part) -> Operator:
    """The shorter adder: Vitis takes it on request, or where a recurrence would miss its II."""
    return core(f"{adder.name}_fabric", part) if adder.name in ("fadd", "dadd") else adder


@cache
def logic(kind: str, bits: int, part: Part, inputs: int = 2) -> Operator:
    """A balanced tree of one kind of gate."""
    fixed, per_bit, luts = _LOGIC[kind]
    fan_in = 4 if kind == "select" else 2  # a LUT picks one of four
    levels = max(1, math.ceil(math.log2(inputs) / math.log2(fan_in)))
    share = _share_of_cycle((fixed + per_bit * bits) * levels, part)
    latency = math.ceil(share) - 1
    area = math.ceil(luts * bits * math.ceil((inputs - 1) / (fan_in - 1)))
    return Operator(kind, latency, share / (latency + 1), lut=area, ff=latency * bits)


@cache
def multiplier(left_bits: int, right_bits: int, result_bits: int, part: Part) -> Operator:
    """A multiplier of integers of these widths, made of DSPs."""
    wide, narrow = _DSP_INPUTS[part.fabric]
    more, fewer = sorted((min(left_bits, result_bits), min(right_bits, result_bits)), reverse=True)
    # Each DSP makes one partial product, unless all its bits lie above the result.
    offsets = [
        i * (wide - 1) + j * (narrow - 1)
        for i in range(max(1, math.ceil((more - 1) / (wide - 1))))
        for j in range(max(1, math.ceil((fewer - 1) / (narrow - 1))))
    ]
    dsp = sum(offset < result_bits for offset in offsets)
    share = _share_of_cycle(_DSP_DELAY_NS * (1 + (dsp - 1) // 4), part)
    latency = math.ceil(share) - 1
    return Operator("mul", latency, min(share, 1.0), dsp, 16 * dsp, 55 * dsp * latency, dsp > 1)


@cache
def divider(dividend_bits: int, divisor_bits: int) -> Operator:
    """One stage for each bit of the quotient."""
    cells = dividend_bits * (dividend_bits + divisor_bits)
    return Operator("div", dividend_bits + 3, 1.0, 0, cells, cells * 4 // 3, shared=True)


def shifts_and_adds(factor: int) -> int | None:
    """How many adders multiply by this constant, or None if it takes a multiplier."""
    magnitude = abs(factor)
    digits = ((3 * magnitude ^ magnitude) >> 1).bit_count()  # of its shortest signed-digit form
    return max(digits - 1, 0) if digits <= 2 else None


def operator(expr: Expr, part: Part) -> Operator:
    """The hardware for this one node. Its operands and its memory access are not counted."""
    match expr:
        case Binary(op, left, right) if left.type.is_float:
            job = "cmp" if op in COMPARISONS else {"*": "mul", "/": "div"}.get(op, "add")
            return core(_prefix(left.type) + job, part)
        case Binary(op, left, right):
            constant = int_value(right) if op != "*" else int_value(left) or int_value(right)
            return integer_operator(op, left.type.bits, constant, part)
        case Unary(op, operand) if operand.type.is_integer:
            return logic("add" if op == "-" else "bitwise", operand.type.bits, part)
        case Select():
            return logic("select", expr.type.bits, part)
        case Cast(operand, type) if operand.type.is_float and type.is_float:
            return core("fresize", part)
        case Cast(operand, type) if operand.type.is_float or type.is_float:
            return core(_prefix(type if type.is_float else operand.type) + "convert", part)
        case Call(function, (first, *_)) if first.type.is_float:
            return _math_function(function, _prefix(first.type), part)
        case Call(_, (first, *_)):
            return logic("shift", first.type.bits, part)
    return WIRE


@cache
def integer_operator(op: str, bits: int, constant: int | None, part: Part) -> Operator:
    """`x op y` on integers of this width; `constant` is the value of y, if it is one."""
    if op == "*" and constant is not None:
        if (adders := shifts_and_adds(constant)) is None:
            return multiplier(bits, constant.bit_length() + 1, bits, part)
        return logic("add", bits, part) if adders else WIRE
    if op == "*":
        return multiplier(bits, bits, bits, part)
    if op in ("/", "%"):
        if constant is not None and abs(constant).bit_count() == 1:
            return logic("add", bits, part)  # rounds a negative dividend toward zero
        if constant is not None and op == "/":
            return multiplier(bits, bits + 2, 2 * bits, part)  # by the reciprocal
        return divider(bits, bits if constant is None else constant.bit_length() + 1)
    if op in ("<<", ">>", "&", "|", "^"):
        kind = "shift" if op in ("<<", ">>") else "bitwise"
        return logic(kind, bits, part) if constant is None else WIRE
    if op in ("&&", "||"):
        return logic("bitwise", 1, part)
    if op in ("min", "max"):
        return logic("shift", bits, part)  # a comparison and a choice take as long
    return logic("compare" if op in COMPARISONS else "add", bits, part)


def dsp_count(expr: Expr, part: Part) -> int:
    """DSPs that evaluate `expr` once a cycle. Equal subexpressions share their hardware."""
    return sum(operator(node, part).dsp for node in set(subexpressions(expr)))


@cache
def _math_function(function: str, prefix: str, part: Part) -> Operator:
    name = function.removeprefix("fcuda_")
    jobs = _MATH.get(name, _MATH.get(name.removesuffix("f"), ("trig",)))
    steps = [core(prefix + job, part) for job in jobs]
    if len(steps) < 2:
        return steps[0] if steps else WIRE
    return replace(
        steps[0],
        name=name,
        latency=sum(step.latency + 1 for step in steps) - 1,
        dsp=sum(step.dsp for step in steps),
        lut=sum(step.lut for step in steps),
        ff=sum(step.ff for step in steps),
    )


def _share_of_cycle(nanoseconds: float, part: Part) -> float:
    slowdown = _SEVEN_SERIES_SLOWDOWN if part.fabric == "7-series" else 1.0
    return nanoseconds * slowdown / (part.period_ns * USABLE_PERIOD)


def _prefix(type: Scalar) -> str:
    return "d" if type.bits > 32 else "f"
