// Arithmetic in every rounding mode, and the math functions whose results are exact.
#include "table.cuh"

__global__ void rounding(const float *a, const float *b, float *table)
{
    ROW(float, table, 56);
    const float x = a[threadIdx.x], y = b[threadIdx.x];
    EVERY_MODE(PUT, __fadd, x, y) EVERY_MODE(PUT, __fsub, x, y) EVERY_MODE(PUT, __fmul, x, y)
    EVERY_MODE(PUT, __fdiv, x, y) EVERY_MODE(PUT, __frcp, x) EVERY_MODE(PUT, __fsqrt, x)
    EVERY_MODE(PUT, __fmaf, x, y, x)
    PUT(1 / __fsub_rd(x, x)) PUT(1 / __fsub_ru(x, x)) PUT(__frsqrt_rn(x))
    int exponent;
    float whole;
    PUT(frexpf(x, &exponent)) PUT(isfinite(x) ? exponent : 0) PUT(modff(x, &whole)) PUT(whole)
    PUT(ldexpf(x, 3)) PUT(scalbnf(x, -2)) PUT(remainderf(x, y)) PUT(fdimf(x, y)) PUT(nextafterf(x, y))
    PUT(nearbyintf(x)) PUT(logbf(x)) PUT(min(x, y)) PUT(max(x, 0.5))
    PUT(isnan(x) + 2 * !!isinf(x) + 4 * isfinite(x) + 8 * (x == x && signbit(x)))
    // Which overload is chosen shows in the size of the result.
    PUT(sizeof(pow(x, 2))) PUT(sizeof(pow(x, 2.0))) PUT(sizeof(pow(x, y))) PUT(sizeof(pow(2, x)))
    PUT(sizeof(sqrt(2))) PUT(sizeof(fabs(x))) PUT(sizeof(fmax(x, 0))) PUT(sizeof(abs(x)))
    PUT(sizeof(min(x, 1.0))) PUT(sizeof(rsqrt(x))) PUT(sizeof(pow(x, 2u)))
}

__global__ void doubles(const double *a, const double *b, double *table)
{
    ROW(double, table, 26);
    const double x = a[threadIdx.x], y = b[threadIdx.x];
    EVERY_MODE(PUT, __dadd, x, y) EVERY_MODE(PUT, __dsub, x, y) EVERY_MODE(PUT, __dmul, x, y)
    EVERY_MODE(PUT, __ddiv, x, y) EVERY_MODE(PUT, __drcp, x) EVERY_MODE(PUT, __dsqrt, x)
    PUT(1 / __dsub_rd(x, x)) PUT(1 / __dsub_ru(x, x))
}
