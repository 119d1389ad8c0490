// half, bfloat16 and fp8, bit for bit: on subnormals, ties, overflow, infinities and NaN.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "table.cuh"

#define PUT_HALF(x) PUT(__half_as_ushort(x))
#define PUT_BRAIN(x) PUT(__bfloat16_as_ushort(x))

__global__ void halves(const half *a, const half *b, const half *c, const double *reals, int *table)
{
    ROW(int, table, 52);
    const half x = a[threadIdx.x], y = b[threadIdx.x], z = c[threadIdx.x];
    const double real = reals[threadIdx.x];
    EVERY_MODE(PUT_HALF, __float2half, (float)real) PUT_HALF(__double2half(real))
    EVERY_MODE(PUT_HALF, __int2half, __double2int_rn(real)) EVERY_MODE(PUT, __half2int, x)
    PUT(__half2short_rn(x)) PUT(__half2ushort_rz(x)) PUT(__float_as_int(__half2float(x)))
    PUT_HALF(x + y) PUT_HALF(x - y) PUT_HALF(x * y) PUT_HALF(x / y) PUT_HALF(__hfma(x, y, z))
    PUT_HALF(__hadd_sat(x, y)) PUT_HALF(-x) PUT_HALF(__habs(x)) PUT_HALF(__hmin(x, y))
    PUT_HALF(__hmax(x, y)) PUT_HALF(hfloor(x)) PUT_HALF(hrint(x)) PUT_HALF(hsqrt(x))
    PUT(x < y) PUT(x != y) PUT(__hne(x, y)) PUT(__hgeu(x, y)) PUT(__hequ(x, y))
    PUT(__hisinf(x)) PUT(__hisnan(x))
    half2 pair = __hfma2(__halves2half2(x, y), __half2half2(z), __floats2half2_rn(0.5f, real));
    pair += __lowhigh2highlow(pair) * make_half2(y, z);
    PUT_HALF(pair.x) PUT_HALF(__high2half(pair)) PUT_HALF(__hlt2(pair, make_half2(x, x)).y)
    PUT(__hbge2(pair, make_half2(x, y))) PUT(pair != make_half2(pair.x, y))
    PUT_HALF(__shfl_xor_sync(~0u, pair, 1).y) PUT_HALF(__shfl_down_sync(~0u, x, 3))
    PUT_HALF(__hmin_nan(x, y)) PUT_HALF(__hfma_relu(x, y, z)) PUT(__half2ull_rn(x))
    PUT_HALF(__hmin(CUDART_MAX_NORMAL_FP16, x)) PUT_BRAIN(__nv_bfloat16(x))
    PUT(sizeof(half2) + 10 * alignof(half2))
}

__global__ void brains(const nv_bfloat16 *a, const nv_bfloat16 *b, const nv_bfloat16 *c, const double *reals, int *table)
{
    ROW(int, table, 20);
    const __nv_bfloat16 x = a[threadIdx.x], y = b[threadIdx.x], z = c[threadIdx.x];
    const double real = reals[threadIdx.x];
    EVERY_MODE(PUT_BRAIN, __float2bfloat16, (float)real) PUT_BRAIN(__double2bfloat16(real))
    EVERY_MODE(PUT_BRAIN, __int2bfloat16, __double2int_rn(real * 4099)) PUT(__bfloat162int_rn(x))
    PUT_BRAIN(x + y) PUT_BRAIN(x * y) PUT_BRAIN(x / y) PUT_BRAIN(__hfma(x, y, z)) PUT_BRAIN(__hmax(x, y))
    const __nv_bfloat162 pair = __hmul2(__floats2bfloat162_rn(real, 3.0f), __bfloat162bfloat162(z));
    PUT_BRAIN(pair.x) PUT_BRAIN(pair.y) PUT(__bfloat1622float2(pair).y > 1) PUT(x >= y) PUT(__hisinf(x))
}

__global__ void bytes(const double *reals, int *table)
{
    ROW(int, table, 10);
    const double real = reals[threadIdx.x];
    const float x = real;
    PUT(__nv_fp8_e4m3(x).__x) PUT(__nv_fp8_e5m2(x).__x) PUT(__nv_fp8_e4m3(real).__x)
    PUT(x != x ? 0 : __nv_cvt_float_to_fp8(x, __NV_NOSAT, __NV_E4M3) & 0x7f)
    PUT(x != x ? 0 : __nv_cvt_float_to_fp8(x, __NV_NOSAT, __NV_E5M2))
    PUT_HALF(__nv_cvt_fp8_to_halfraw(threadIdx.x, __NV_E4M3)) PUT_HALF(__nv_cvt_fp8_to_halfraw(threadIdx.x, __NV_E5M2))
    const __nv_fp8x4_e4m3 four(make_float4(x, 1, -2, x / 3));
    PUT(four.__x) PUT(x != x ? 0 : __float_as_int(float4(four).w)) PUT_HALF(half(__nv_fp8_e5m2(half(x))))
}
