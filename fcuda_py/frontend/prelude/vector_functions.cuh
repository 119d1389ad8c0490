// Stands in for helper_math.h of NVIDIA's samples, where a file includes it and it is not found.
#pragma once
#include "math.cuh"
#include "min_max.cuh"
#include "vector_operators.cuh"

__device__ float clamp(float v, float low, float high) { return fmaxf(low, fminf(v, high)); }
__device__ int clamp(int v, int low, int high) { return max(low, min(v, high)); }
__device__ uint clamp(uint v, uint low, uint high) { return max(low, min(v, high)); }
__device__ float fracf(float v) { return v - floorf(v); }

#define PAIRED(c, function) function(a.c, b.c)
#define SPREAD(c, value) value
#define CLAMPED(c, low, high) clamp(a.c, low, high)
#define CLAMPED_BY_VECTORS(c, low, high) clamp(a.c, low.c, high.c)
#define DOT_2 a.x * b.x + a.y * b.y
#define DOT_3 DOT_2 + a.z * b.z
#define DOT_4 DOT_3 + a.w * b.w

#define MAP_1(V, n, function) __device__ V function(V a) { return V{EACH_##n(ALONE, function)}; }
#define MAP_2(V, n, function) __device__ V function(V a, V b) { return V{EACH_##n(PAIRED, function)}; }

#define ANY_VECTOR(T, n)                                                                          \
    __device__ T##n make_##T##n(T value) { return T##n{EACH_##n(SPREAD, value)}; }                \
    __device__ T dot(T##n a, T##n b) { return DOT_##n; }                                          \
    __device__ T##n clamp(T##n a, T low, T high) { return T##n{EACH_##n(CLAMPED, low, high)}; }   \
    __device__ T##n clamp(T##n a, T##n low, T##n high)                                            \
    { return T##n{EACH_##n(CLAMPED_BY_VECTORS, low, high)}; }

#define CONVERTED(To, From, n) \
    __device__ To##n make_##To##n(From##n a) { return To##n{EACH_##n(ALONE, To)}; }

#define INTERPOLATIONS(V)                                                                         \
    __device__ V lerp(V a, V b, float t) { return a + t * (b - a); }                              \
    __device__ V smoothstep(V a, V b, V at)                                                       \
    {                                                                                             \
        const V t = clamp((at - a) / (b - a), 0.0f, 1.0f);                                        \
        return t * t * (3.0f - 2.0f * t);                                                         \
    }

#define OF_LENGTH(n)                                                                              \
    ANY_VECTOR(float, n) ANY_VECTOR(int, n) ANY_VECTOR(uint, n)                                   \
    CONVERTED(float, int, n) CONVERTED(float, uint, n) CONVERTED(int, float, n)                   \
    CONVERTED(int, uint, n) CONVERTED(uint, int, n)                                               \
    MAP_1(float##n, n, floorf) MAP_1(float##n, n, fracf) MAP_1(float##n, n, fabs)                 \
    MAP_2(float##n, n, fminf) MAP_2(float##n, n, fmaxf) MAP_2(float##n, n, fmodf)                 \
    MAP_1(int##n, n, abs) MAP_2(int##n, n, min) MAP_2(int##n, n, max)                             \
    MAP_2(uint##n, n, min) MAP_2(uint##n, n, max)                                                 \
    __device__ float length(float##n a) { return sqrtf(dot(a, a)); }                              \
    __device__ float##n normalize(float##n a) { return a * rsqrtf(dot(a, a)); }                   \
    INTERPOLATIONS(float##n)

#define RESIZED(T)                                                                                \
    __device__ T##2 make_##T##2(T##3 a) { return T##2{a.x, a.y}; }                                \
    __device__ T##3 make_##T##3(T##2 a, T z = 0) { return T##3{a.x, a.y, z}; }                    \
    __device__ T##3 make_##T##3(T##4 a) { return T##3{a.x, a.y, a.z}; }                           \
    __device__ T##4 make_##T##4(T##3 a, T w = 0) { return T##4{a.x, a.y, a.z, w}; }

OF_LENGTH(2) OF_LENGTH(3) OF_LENGTH(4)
RESIZED(float) RESIZED(int) RESIZED(uint)
INTERPOLATIONS(float)

__device__ float3 reflect(float3 ray, float3 normal) { return ray - 2.0f * normal * dot(normal, ray); }
__device__ float3 cross(float3 a, float3 b)
{ return float3{a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
