// Vector types. Those of two and four components are aligned to their size, up to 16 bytes.
#pragma once
#include "core.cuh"

#define VECTOR_FUNCTIONS(name, T)                                                                 \
    __device__ name##1 make_##name##1(T x) { return name##1{x}; }                                 \
    __device__ name##2 make_##name##2(T x, T y) { return name##2{x, y}; }                         \
    __device__ name##3 make_##name##3(T x, T y, T z) { return name##3{x, y, z}; }                 \
    __device__ name##4 make_##name##4(T x, T y, T z, T w) { return name##4{x, y, z, w}; }

#define VECTORS_BUT_3(name, T, align2, align4)                                                    \
    struct name##1 { T x; };                                                                      \
    struct __align__(align2) name##2 { T x, y; };                                                 \
    struct __align__(align4) name##4 { T x, y, z, w; };                                           \
    VECTOR_FUNCTIONS(name, T)

#define VECTORS(name, T, align2, align4)                                                          \
    struct name##3 { T x, y, z; };                                                                \
    VECTORS_BUT_3(name, T, align2, align4)

VECTORS(char, signed char, 2, 4)
VECTORS(uchar, unsigned char, 2, 4)
VECTORS(short, short, 4, 8)
VECTORS(ushort, unsigned short, 4, 8)
VECTORS(int, int, 8, 16)
VECTORS_BUT_3(uint, unsigned int, 8, 16)
VECTORS(long, long, 16, 16)
VECTORS(ulong, unsigned long, 16, 16)
VECTORS(longlong, long long, 16, 16)
VECTORS(ulonglong, unsigned long long, 16, 16)
VECTORS(float, float, 8, 16)
VECTORS(double, double, 16, 16)

__device__ __fcuda_atomic__ float2 atomicAdd(float2 *address, float2 value)
{
    float2 old = *address;
    *address = float2{old.x + value.x, old.y + value.y};
    return old;
}

__device__ __fcuda_atomic__ float4 atomicAdd(float4 *address, float4 value)
{
    float4 old = *address;
    *address = float4{old.x + value.x, old.y + value.y, old.z + value.z, old.w + value.w};
    return old;
}
