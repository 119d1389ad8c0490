// hls::vector for g++, where Vitis is absent.
#ifndef FCUDA_HLS_VECTOR_H
#define FCUDA_HLS_VECTOR_H

#include <initializer_list>

#include "fcuda_channel.h"

namespace hls {

#define FCUDA_LANEWISE(op)                                                  \
  vector &operator op##=(const vector &other) {                             \
    for (size_t at = 0; at < N; at++) lanes[at] op##= other.lanes[at];      \
    return *this;                                                           \
  }                                                                         \
  friend vector operator op(vector left, const vector &right) { return left op##= right; }

// Aligned to the greatest power of two that divides its size.
template <class T, size_t N> class alignas(N * sizeof(T) & -(N * sizeof(T))) vector {
 public:
  vector() = default;
  vector(const T &value) {
    for (T &lane : lanes) lane = value;
  }
  vector(std::initializer_list<T> values) {
    if (values.size() != N) fcuda_hls::fail("a vector of %zu gets %zu values", N, values.size());
    for (size_t at = 0; at < N; at++) lanes[at] = values.begin()[at];
  }

  T &operator[](size_t at) { return lanes[checked(at)]; }
  const T &operator[](size_t at) const { return lanes[checked(at)]; }
  static constexpr size_t size() { return N; }

  FCUDA_LANEWISE(+) FCUDA_LANEWISE(-) FCUDA_LANEWISE(*) FCUDA_LANEWISE(/) FCUDA_LANEWISE(%)
  FCUDA_LANEWISE(&) FCUDA_LANEWISE(|) FCUDA_LANEWISE(^) FCUDA_LANEWISE(<<) FCUDA_LANEWISE(>>)

 private:
  static size_t checked(size_t at) {
    if (at >= N) fcuda_hls::fail("lane %td is out of bounds of a vector of %zu", at, N);
    return at;
  }

  T lanes[N];
};

#undef FCUDA_LANEWISE

}  // namespace hls

#endif
