// Arithmetic on doubles with a rounding mode: round to nearest, find the side on which the exact
// result lies, and step towards it if the mode asks for that.
#pragma once
#include "more_math.cuh"

// `excess` has the sign of the exact result less `nearest`, and is 0 or NaN if they are equal.
__device__ double __fcuda_round_ru(double nearest, double excess) { return excess > 0 ? nextafter(nearest, HUGE_VAL) : nearest; }
__device__ double __fcuda_round_rd(double nearest, double excess) { return -__fcuda_round_ru(-nearest, -excess); }
__device__ double __fcuda_round_rz(double nearest, double excess)
{ return signbit(nearest) ? __fcuda_round_ru(nearest, excess) : __fcuda_round_rd(nearest, excess); }

__device__ double __fcuda_excess_of_sum(double x, double y)
{ return fabs(x) < fabs(y) ? x - (x + y - y) : y - (x + y - x); }

// Of the fractions alone, so that a remainder cannot underflow.
__device__ double __fcuda_excess_of_product(double x, double y)
{
    int ex, ey;
    const double fx = frexp(x, &ex), fy = frexp(y, &ey);
    return fma(fx, fy, -ldexp(x * y, -ex - ey));
}

__device__ double __fcuda_excess_of_quotient(double x, double y)
{
    int ex, ey;
    const double fx = frexp(x, &ex), fy = frexp(y, &ey);
    return fma(-ldexp(x / y, ey - ex), fy, fx) * fy;
}

__device__ double __fcuda_excess_of_root(double x)
{
    const double large = x < 1 ? x * 0x1p200 : x, root = sqrt(large);
    return fma(-root, root, large);
}

// `sign` makes an exact zero negative when rounding down.
#define DIRECTED_DOUBLES(mode, sign)                                                              \
    __device__ double __dadd_##mode(double x, double y)                                           \
    { return __fcuda_round_##mode(sign (sign x + sign y), __fcuda_excess_of_sum(x, y)); }         \
    __device__ double __dsub_##mode(double x, double y) { return __dadd_##mode(x, -y); }          \
    __device__ double __dmul_##mode(double x, double y)                                           \
    { return __fcuda_round_##mode(x * y, __fcuda_excess_of_product(x, y)); }                      \
    __device__ double __ddiv_##mode(double x, double y)                                           \
    { return __fcuda_round_##mode(x / y, __fcuda_excess_of_quotient(x, y)); }                     \
    __device__ double __drcp_##mode(double x) { return __ddiv_##mode(1, x); }                     \
    __device__ double __dsqrt_##mode(double x) { return __fcuda_round_##mode(sqrt(x), __fcuda_excess_of_root(x)); }

DIRECTED_DOUBLES(rz, +)
DIRECTED_DOUBLES(ru, +)
DIRECTED_DOUBLES(rd, -)
