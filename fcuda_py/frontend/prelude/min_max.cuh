// CUDA's min, max and abs. Operands of mixed sign compare as unsigned.
#pragma once

extern "C" __device__ float fminf(float, float);
extern "C" __device__ float fmaxf(float, float);
extern "C" __device__ float fabsf(float);
extern "C" __device__ double fmin(double, double);
extern "C" __device__ double fmax(double, double);
extern "C" __device__ double fabs(double);

#define INTEGER_EXTREME(name, T)                                                                  \
    __device__ T name(T a, T b) { return __fcuda_##name(a, b); }                                  \
    __device__ unsigned T name(unsigned T a, unsigned T b) { return __fcuda_##name(a, b); }       \
    __device__ unsigned T name(T a, unsigned T b) { return __fcuda_##name((unsigned T)a, b); }    \
    __device__ unsigned T name(unsigned T a, T b) { return __fcuda_##name(a, (unsigned T)b); }

#define EXTREME(name)                                                                             \
    INTEGER_EXTREME(name, int)                                                                    \
    INTEGER_EXTREME(name, long)                                                                   \
    INTEGER_EXTREME(name, long long)                                                              \
    __device__ float name(float a, float b) { return f##name##f(a, b); }                          \
    __device__ double name(double a, double b) { return f##name(a, b); }                          \
    __device__ double name(float a, double b) { return f##name((double)a, b); }                   \
    __device__ double name(double a, float b) { return f##name(a, (double)b); }                   \
    __device__ unsigned u##name(unsigned a, unsigned b) { return name(a, b); }                    \
    __device__ long long ll##name(long long a, long long b) { return name(a, b); }                \
    __device__ unsigned long long ull##name(unsigned long long a, unsigned long long b)           \
    { return name(a, b); }

EXTREME(min)
EXTREME(max)

__device__ int abs(int x) { return x < 0 ? -x : x; }
__device__ long abs(long x) { return x < 0 ? -x : x; }
__device__ long long abs(long long x) { return x < 0 ? -x : x; }
__device__ float abs(float x) { return fabsf(x); }
__device__ double abs(double x) { return fabs(x); }
__device__ long labs(long x) { return abs(x); }
__device__ long long llabs(long long x) { return abs(x); }

namespace std {
using ::abs; using ::labs; using ::llabs;
}
