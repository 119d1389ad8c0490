// Arithmetic on vectors, component by component. CUDA itself has none, but most projects add it.
#pragma once
#include "vectors.cuh"

// The list of `formula(component, ...)` for a vector's components.
#define EACH_2(formula, ...) formula(x, __VA_ARGS__), formula(y, __VA_ARGS__)
#define EACH_3(formula, ...) EACH_2(formula, __VA_ARGS__), formula(z, __VA_ARGS__)
#define EACH_4(formula, ...) EACH_3(formula, __VA_ARGS__), formula(w, __VA_ARGS__)

#define BOTH(c, op) a.c op b.c
#define LEFT(c, op) a.c op b
#define RIGHT(c, op) a op b.c
#define ALONE(c, op) op(a.c)

// A header that was not found may have the product of two vectors as a complex or an inner one.
#ifdef IN_DOUBT
#define CHECKED __fcuda_refuse("missing-header", IN_DOUBT);
#else
#define CHECKED
#endif

#define VECTOR_OPERATOR(V, T, EACH, op, check)                                                    \
    __device__ V operator op(V a, V b) { check return V{EACH(BOTH, op)}; }                        \
    __device__ V operator op(V a, T b) { return V{EACH(LEFT, op)}; }                              \
    __device__ V operator op(T a, V b) { return V{EACH(RIGHT, op)}; }                             \
    __device__ V &operator op##=(V &a, V b) { return a = a op b; }                                \
    __device__ V &operator op##=(V &a, T b) { return a = a op b; }

#define VECTOR_OPERATORS(T, n)                                                                    \
    VECTOR_OPERATOR(T##n, T, EACH_##n, +, ) VECTOR_OPERATOR(T##n, T, EACH_##n, -, )               \
    VECTOR_OPERATOR(T##n, T, EACH_##n, *, CHECKED) VECTOR_OPERATOR(T##n, T, EACH_##n, /, CHECKED) \
    __device__ T##n operator-(T##n a) { return T##n{EACH_##n(ALONE, -)}; }

#ifdef USES_float2
VECTOR_OPERATORS(float, 2)
#endif
#ifdef USES_float3
VECTOR_OPERATORS(float, 3)
#endif
#ifdef USES_float4
VECTOR_OPERATORS(float, 4)
#endif
#ifdef USES_double2
VECTOR_OPERATORS(double, 2)
#endif
#ifdef USES_double3
VECTOR_OPERATORS(double, 3)
#endif
#ifdef USES_double4
VECTOR_OPERATORS(double, 4)
#endif
#ifdef USES_int2
VECTOR_OPERATORS(int, 2)
#endif
#ifdef USES_int3
VECTOR_OPERATORS(int, 3)
#endif
#ifdef USES_int4
VECTOR_OPERATORS(int, 4)
#endif
#ifdef USES_uint2
VECTOR_OPERATORS(uint, 2)
#endif
#ifdef USES_uint3
VECTOR_OPERATORS(uint, 3)
#endif
#ifdef USES_uint4
VECTOR_OPERATORS(uint, 4)
#endif
