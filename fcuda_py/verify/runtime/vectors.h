// CUDA's vector types.
#pragma once

namespace fcuda {

template <class V> struct Vector {};
template <class V> using Component = typename Vector<V>::type;

template <class V, class F> V each(F component) {
  V result;
  for (int i = 0; i < Vector<V>::size; i++) (&result.x)[i] = component(i);
  return result;
}

}  // namespace fcuda

#define FCUDA_VECTOR(V, T, n, parameters, ...)                                 \
  template <> struct fcuda::Vector<V> {                                        \
    using type = T;                                                            \
    static constexpr int size = n;                                             \
  };                                                                           \
  FCUDA_API constexpr V make_##V parameters { return {__VA_ARGS__}; }
#define FCUDA_VECTORS_1_2_4(name, T)                                           \
  struct name##1 { T x; };                                                     \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                           \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  FCUDA_VECTOR(name##1, T, 1, (T x), x)                                        \
  FCUDA_VECTOR(name##2, T, 2, (T x, T y), x, y)                                \
  FCUDA_VECTOR(name##4, T, 4, (T x, T y, T z, T w), x, y, z, w)
#define FCUDA_VECTORS(name, T)                                                 \
  FCUDA_VECTORS_1_2_4(name, T)                                                 \
  struct name##3 { T x, y, z; };                                               \
  FCUDA_VECTOR(name##3, T, 3, (T x, T y, T z), x, y, z)

FCUDA_VECTORS(char, signed char) FCUDA_VECTORS(uchar, unsigned char)
FCUDA_VECTORS(short, short) FCUDA_VECTORS(ushort, unsigned short)
FCUDA_VECTORS(int, int) FCUDA_VECTORS_1_2_4(uint, unsigned)
FCUDA_VECTOR(uint3, unsigned, 3, (unsigned x, unsigned y, unsigned z), x, y, z)
FCUDA_VECTORS(long, long) FCUDA_VECTORS(ulong, unsigned long)
FCUDA_VECTORS(longlong, long long) FCUDA_VECTORS(ulonglong, unsigned long long)
FCUDA_VECTORS(float, float) FCUDA_VECTORS(double, double)

#define FCUDA_VECTOR_ATOMIC(V)                                                                          \
  FCUDA_API V atomicAdd(V *address, V value) {                                                          \
    return fcuda::each<V>([&](int i) { return atomicAdd(&address->x + i, (&value.x)[i]); });            \
  }
FCUDA_VECTOR_ATOMIC(float2) FCUDA_VECTOR_ATOMIC(float4)
