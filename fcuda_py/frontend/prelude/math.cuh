// The math functions that most kernels use. The others are in more_math.cuh.
#pragma once
#include "math_overloads.cuh"

C_MATH_1(sin) C_MATH_1(cos) C_MATH_1(tan) C_MATH_1(asin) C_MATH_1(acos) C_MATH_1(atan)
C_MATH_1(sinh) C_MATH_1(cosh) C_MATH_1(tanh) C_MATH_1(asinh) C_MATH_1(acosh) C_MATH_1(atanh)
C_MATH_1(exp) C_MATH_1(exp2) C_MATH_1(log) C_MATH_1(log2) C_MATH_1(log10) C_MATH_1(sqrt)
C_MATH_1(floor) C_MATH_1(ceil) C_MATH_1(trunc) C_MATH_1(round) C_MATH_1(fabs)
C_MATH_2(atan2) C_MATH_2(pow) C_MATH_2(fmin) C_MATH_2(fmax) C_MATH_2(fmod) C_MATH_2(copysign)

DERIVED_MATH(rsqrt, 1 / sqrt(x))

extern "C" __device__ float fmaf(float, float, float);
extern "C" __device__ double fma(double, double, double);
__device__ float fma(float x, float y, float z) { return fmaf(x, y, z); }
template <class X, class Y, class Z> __device__ double fma(X x, Y y, Z z)
{ return fma((double)x, (double)y, (double)z); }
IN_STD(fma)
