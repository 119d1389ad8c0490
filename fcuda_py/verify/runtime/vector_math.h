// Stands in for the vector arithmetic of NVIDIA's samples where their header is missing.
#pragma once
#include "vector_operators.h"

// In a namespace, so that a kernel may have one of these names.
namespace fcuda::vector_math {

// make_float3(s) repeats a scalar; make_float3(v) converts a vector, cut or filled up with `rest`.
#define FCUDA_MAKE(V)                                                                     \
  FCUDA_API V make_##V(Component<V> s) { return FCUDA_EACH_OF(V, s); }                    \
  template <class W, class = Component<W>> V make_##V(W w, Component<V> rest = 0) {       \
    return FCUDA_EACH_OF(V, i < Vector<W>::size ? converted<Component<V>>(FCUDA_AT(w)) : rest);      \
  }
#define FCUDA_EACH_OF(V, result) each<V>([&](int i) { return result; })
FCUDA_MAKE(float2) FCUDA_MAKE(float3) FCUDA_MAKE(float4) FCUDA_MAKE(int2) FCUDA_MAKE(int3)
FCUDA_MAKE(int4) FCUDA_MAKE(uint2) FCUDA_MAKE(uint3) FCUDA_MAKE(uint4)

#define FCUDA_UNARY(name) FCUDA_ON_VECTORS V name(V a) { return FCUDA_EACH(::name(FCUDA_AT(a))); }
#define FCUDA_BINARY(name) \
  FCUDA_ON_VECTORS V name(V a, V b) { return FCUDA_EACH(::name(FCUDA_AT(a), FCUDA_AT(b))); }
FCUDA_UNARY(abs) FCUDA_UNARY(fabs) FCUDA_UNARY(floorf)
FCUDA_BINARY(min) FCUDA_BINARY(max) FCUDA_BINARY(fminf) FCUDA_BINARY(fmaxf) FCUDA_BINARY(fmodf)

#define FCUDA_CLAMP(T) FCUDA_API T clamp(T x, T low, T high) { return ::max(low, ::min(x, high)); }
FCUDA_CLAMP(float) FCUDA_CLAMP(int) FCUDA_CLAMP(unsigned)
FCUDA_ON_VECTORS V clamp(V x, V low, V high) { return max(low, min(x, high)); }
FCUDA_ON_VECTORS V clamp(V x, Component<V> low, Component<V> high) { return FCUDA_EACH(clamp(FCUDA_AT(x), low, high)); }
FCUDA_API float lerp(float a, float b, float t) { return a + t * (b - a); }
FCUDA_ON_VECTORS V lerp(V a, V b, float t) { return a + t * (b - a); }
FCUDA_API float smoothstep(float low, float high, float x) {
  float t = clamp((x - low) / (high - low), 0.0f, 1.0f);
  return t * t * (3 - 2 * t);
}
FCUDA_API float fracf(float x) { return x - ::floorf(x); }
FCUDA_ON_VECTORS V smoothstep(V low, V high, V x) { return FCUDA_EACH(smoothstep(FCUDA_AT(low), FCUDA_AT(high), FCUDA_AT(x))); }
FCUDA_ON_VECTORS V fracf(V x) { return FCUDA_EACH(fracf(FCUDA_AT(x))); }

FCUDA_ON_VECTORS T dot(V a, V b) {
  T sum = a.x * b.x;
  for (int i = 1; i < Vector<V>::size; i++) sum += FCUDA_AT(a) * FCUDA_AT(b);
  return sum;
}
FCUDA_ON_VECTORS float length(V v) { return sqrtf(dot(v, v)); }
FCUDA_ON_VECTORS V normalize(V v) { return v * rsqrtf(dot(v, v)); }
FCUDA_API float3 reflect(float3 ray, float3 normal) { return ray - 2.0f * normal * dot(normal, ray); }
FCUDA_API float3 cross(float3 a, float3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

}  // namespace fcuda::vector_math

using namespace fcuda::vector_math;
