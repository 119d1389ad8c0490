// Conversions with a rounding mode, and casts of bits.
#pragma once

typedef long long __fcuda_ll;
typedef unsigned long long __fcuda_ull;

#define TO_INTEGER_TYPE(T, f, name, Result)                                                       \
    __device__ Result name##_rn(T x) { return rint##f(x); }                                       \
    __device__ Result name##_rz(T x) { return x; }                                                \
    __device__ Result name##_rd(T x) { return floor##f(x); }                                      \
    __device__ Result name##_ru(T x) { return ceil##f(x); }

// The helper rounds a magnitude toward zero or, if told so, away from it.
#define FROM_INTEGER_TYPE(T, name, From, helper)                                                  \
    __device__ T name##_rn(From x) { return (T)x; }                                               \
    __device__ T name##_rz(From x) { return x < 0 ? -helper(-(__fcuda_ull)x, 0) : helper(x, 0); } \
    __device__ T name##_rd(From x) { return x < 0 ? -helper(-(__fcuda_ull)x, 1) : helper(x, 0); } \
    __device__ T name##_ru(From x) { return x < 0 ? -helper(-(__fcuda_ull)x, 0) : helper(x, 1); }

#define CONVERSIONS(T, f, bits)                                                                   \
    extern "C" __device__ T rint##f(T);                                                           \
    extern "C" __device__ T floor##f(T);                                                          \
    extern "C" __device__ T ceil##f(T);                                                           \
    extern "C" __device__ T fcuda_u64_to_##bits(__fcuda_ull, int);                                \
    TO_INTEGER_TYPE(T, f, __##T##2int, int)                                                       \
    TO_INTEGER_TYPE(T, f, __##T##2uint, unsigned)                                                 \
    TO_INTEGER_TYPE(T, f, __##T##2ll, __fcuda_ll)                                                 \
    TO_INTEGER_TYPE(T, f, __##T##2ull, __fcuda_ull)                                               \
    FROM_INTEGER_TYPE(T, __int2##T, int, fcuda_u64_to_##bits)                                     \
    FROM_INTEGER_TYPE(T, __uint2##T, unsigned, fcuda_u64_to_##bits)                               \
    FROM_INTEGER_TYPE(T, __ll2##T, __fcuda_ll, fcuda_u64_to_##bits)                               \
    FROM_INTEGER_TYPE(T, __ull2##T, __fcuda_ull, fcuda_u64_to_##bits)

CONVERSIONS(float, f, f32)
CONVERSIONS(double, , f64)

#define NARROW(mode)                                                                              \
    extern "C" __device__ float fcuda_f64_to_f32_##mode(double);                                  \
    __device__ float __double2float_##mode(double x) { return fcuda_f64_to_f32_##mode(x); }

NARROW(rz) NARROW(rd) NARROW(ru)
__device__ float __double2float_rn(double x) { return (float)x; }

#define SAME_BITS(name, From, To) __device__ To name(From x) { return __builtin_bit_cast(To, x); }

SAME_BITS(__float_as_int, float, int)
SAME_BITS(__float_as_uint, float, unsigned)
SAME_BITS(__int_as_float, int, float)
SAME_BITS(__uint_as_float, unsigned, float)
SAME_BITS(__double_as_longlong, double, __fcuda_ll)
SAME_BITS(__longlong_as_double, __fcuda_ll, double)
SAME_BITS(float_as_int, float, int)
SAME_BITS(int_as_float, int, float)

__device__ int __double2hiint(double x) { return (int)(__double_as_longlong(x) >> 32); }
__device__ int __double2loint(double x) { return (int)__double_as_longlong(x); }
__device__ double __hiloint2double(int high, int low)
{ return __longlong_as_double((__fcuda_ull)(unsigned)high << 32 | (unsigned)low); }
