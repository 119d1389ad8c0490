// Fast approximations, which become the accurate functions, and arithmetic with a rounding mode.
#pragma once
#include "math.cuh"

__device__ float __expf(float x) { return expf(x); }
__device__ float __exp10f(float x) { return powf(10.0f, x); }
__device__ float __logf(float x) { return logf(x); }
__device__ float __log2f(float x) { return log2f(x); }
__device__ float __log10f(float x) { return log10f(x); }
__device__ float __sinf(float x) { return sinf(x); }
__device__ float __cosf(float x) { return cosf(x); }
__device__ float __tanf(float x) { return tanf(x); }
__device__ float __tanhf(float x) { return tanhf(x); }
__device__ void __sincosf(float x, float *sine, float *cosine) { *sine = sinf(x); *cosine = cosf(x); }
__device__ float __powf(float x, float y) { return powf(x, y); }
__device__ float __fdividef(float x, float y) { return x / y; }
__device__ float __saturatef(float x) { return x > 0.0f ? fminf(x, 1.0f) : 0.0f; }
__device__ float saturate(float x) { return __saturatef(x); }

#define TO_NEAREST(T, prefix)                                                                     \
    __device__ T prefix##add_rn(T x, T y) { return x + y; }                                       \
    __device__ T prefix##sub_rn(T x, T y) { return x - y; }                                       \
    __device__ T prefix##mul_rn(T x, T y) { return x * y; }                                       \
    __device__ T prefix##div_rn(T x, T y) { return x / y; }                                       \
    __device__ T prefix##rcp_rn(T x) { return 1 / x; }                                            \
    __device__ T prefix##sqrt_rn(T x) { return sqrt(x); }

TO_NEAREST(float, __f)
TO_NEAREST(double, __d)
__device__ float __frsqrt_rn(float x) { return rsqrt((double)x); }
__device__ float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
__device__ float __fmaf_ieee_rn(float x, float y, float z) { return fmaf(x, y, z); }
__device__ double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

// A double holds enough of a product, quotient or root of floats to round it in any direction.
// A sum is rounded to odd first. `sign` makes an exact zero negative when rounding down.
extern "C" __device__ double fcuda_add_to_odd_f64(double, double);

#define DIRECTED(mode, sign)                                                                      \
    extern "C" __device__ float fcuda_f64_to_f32_##mode(double);                                  \
    __device__ float __fcuda_sum_##mode(double x, double y)                                       \
    { return fcuda_f64_to_f32_##mode(sign fcuda_add_to_odd_f64(sign x, sign y)); }                \
    __device__ float __fadd_##mode(float x, float y) { return __fcuda_sum_##mode(x, y); }         \
    __device__ float __fsub_##mode(float x, float y) { return __fcuda_sum_##mode(x, -y); }        \
    __device__ float __fmaf_##mode(float x, float y, float z)                                     \
    { return __fcuda_sum_##mode((double)x * y, z); }                                              \
    __device__ float __fmul_##mode(float x, float y) { return fcuda_f64_to_f32_##mode((double)x * y); } \
    __device__ float __fdiv_##mode(float x, float y) { return fcuda_f64_to_f32_##mode((double)x / y); } \
    __device__ float __frcp_##mode(float x) { return fcuda_f64_to_f32_##mode(1.0 / x); }          \
    __device__ float __fsqrt_##mode(float x) { return fcuda_f64_to_f32_##mode(sqrt((double)x)); }

DIRECTED(rz, +)
DIRECTED(ru, +)
DIRECTED(rd, -)
