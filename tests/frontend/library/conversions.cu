// Conversions in every rounding mode, on ties, infinities, NaN and values that do not fit.
#include "table.cuh"

#define PUT_FLOAT(x) PUT(__float_as_int(x))
#define PUT_DOUBLE(x) PUT(__double_as_longlong(x))

__global__ void conversions(const float *single, const double *twice, const long long *whole, long long *table)
{
    ROW(long long, table, 64);
    const float f = single[threadIdx.x];
    const double d = twice[threadIdx.x];
    const long long w = whole[threadIdx.x];
    EVERY_MODE(PUT, __float2int, f) EVERY_MODE(PUT, __float2uint, f)
    EVERY_MODE(PUT, __float2ll, f) EVERY_MODE(PUT, __float2ull, f)
    EVERY_MODE(PUT, __double2int, d) EVERY_MODE(PUT, __double2uint, d)
    EVERY_MODE(PUT, __double2ll, d) EVERY_MODE(PUT, __double2ull, d)
    EVERY_MODE(PUT_FLOAT, __int2float, (int)w) EVERY_MODE(PUT_FLOAT, __uint2float, (unsigned)w)
    EVERY_MODE(PUT_FLOAT, __ll2float, w) EVERY_MODE(PUT_FLOAT, __ull2float, w)
    EVERY_MODE(PUT_DOUBLE, __ll2double, w) EVERY_MODE(PUT_DOUBLE, __ull2double, w)
    EVERY_MODE(PUT_FLOAT, __double2float, d == d ? d : 0.0)
    PUT(__double2hiint(d)) PUT(__double2loint(d)) PUT_DOUBLE(__hiloint2double((int)w & 0xbfffffff, -5))
    PUT(__float_as_uint(__saturatef(f)))
}
