// The complex numbers of cuComplex.h and cuFFT.
#pragma once
#include "math.cuh"
#include "vectors.cuh"

typedef float2 cuFloatComplex, cuComplex, cufftComplex;
typedef double2 cuDoubleComplex, cufftDoubleComplex;
typedef float cufftReal;
typedef double cufftDoubleReal;

// A quotient and a magnitude are scaled first, so that no square overflows.
#define CU_COMPLEX(C, T, f)                                                                       \
    __device__ C make_##C(T re, T im) { return C{re, im}; }                                       \
    __device__ T cuCreal##f(C z) { return z.x; }                                                  \
    __device__ T cuCimag##f(C z) { return z.y; }                                                  \
    __device__ C cuConj##f(C z) { return C{z.x, -z.y}; }                                          \
    __device__ C cuCadd##f(C a, C b) { return C{a.x + b.x, a.y + b.y}; }                          \
    __device__ C cuCsub##f(C a, C b) { return C{a.x - b.x, a.y - b.y}; }                          \
    __device__ C cuCmul##f(C a, C b) { return C{a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }  \
    __device__ C cuCfma##f(C a, C b, C c)                                                         \
    { return C{a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x}; }                       \
    __device__ C cuCdiv##f(C a, C b)                                                              \
    {                                                                                             \
        const T scale = 1 / (fabs(b.x) + fabs(b.y));                                              \
        const C top = C{a.x * scale, a.y * scale}, bottom = C{b.x * scale, b.y * scale};          \
        const C product = cuCmul##f(top, cuConj##f(bottom));                                      \
        const T inverse = 1 / (bottom.x * bottom.x + bottom.y * bottom.y);                        \
        return C{product.x * inverse, product.y * inverse};                                       \
    }                                                                                             \
    __device__ T cuCabs##f(C z) { return hypot##f(z.x, z.y); }

extern "C" __device__ float hypotf(float, float);
extern "C" __device__ double hypot(double, double);

CU_COMPLEX(cuFloatComplex, float, f)
CU_COMPLEX(cuDoubleComplex, double, )

__device__ cuComplex make_cuComplex(float re, float im) { return cuComplex{re, im}; }
__device__ cuDoubleComplex cuComplexFloatToDouble(cuComplex z) { return cuDoubleComplex{z.x, z.y}; }
__device__ cuComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return cuComplex{(float)z.x, (float)z.y}; }
