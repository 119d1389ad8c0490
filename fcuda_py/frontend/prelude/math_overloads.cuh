// A math function comes as `sqrtf` and as `sqrt`, which takes a float, a double, or any other
// number as a double.
#pragma once

#define IN_STD(name) namespace std { using ::name; using ::name##f; }

#define OVERLOADS_1(name)                                                                         \
    __device__ float name(float x) { return name##f(x); }                                         \
    template <class T> __device__ double name(T x) { return name((double)x); }                    \
    IN_STD(name)

#define C_MATH_1(name)                                                                            \
    extern "C" __device__ float name##f(float);                                                   \
    extern "C" __device__ double name(double);                                                    \
    OVERLOADS_1(name)

#define C_MATH_2(name)                                                                            \
    extern "C" __device__ float name##f(float, float);                                            \
    extern "C" __device__ double name(double, double);                                            \
    __device__ float name(float x, float y) { return name##f(x, y); }                             \
    template <class X, class Y> __device__ double name(X x, Y y)                                  \
    { return name((double)x, (double)y); }                                                        \
    IN_STD(name)

// For what C lacks: `formula` is written in terms of x, and of its type T.
#define DERIVED_MATH(name, formula)                                                               \
    __device__ float name##f(float x) { typedef float T; return formula; }                        \
    __device__ double name(double x) { typedef double T; return formula; }                        \
    OVERLOADS_1(name)
