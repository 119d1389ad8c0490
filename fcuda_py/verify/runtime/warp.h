// Shuffles, votes and reductions: each is one exchange between the lanes of a mask.
#pragma once

namespace fcuda {

inline int lane() { return thread_rank() % warpSize; }

// As CUDA's overloads do, small integers travel as int.
template <class T> using Shuffled = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, int, T>;

template <class T> T read_lane(unsigned mask, T value, int source) {
  uint64_t words[(sizeof(T) + 7) / 8] = {};
  __builtin_memcpy(words, (const void *)&value, sizeof value);
  for (uint64_t &word : words) word = exchange(mask, word).values[source];
  __builtin_memcpy((void *)&value, words, sizeof value);
  return value;
}

template <class Test> unsigned lanes_where(unsigned mask, uint64_t value, Test test) {
  const Exchange &met = exchange(mask, value);
  unsigned lanes = 0;
  for (int i = 0; i < warpSize; i++) lanes |= unsigned(test(met.values[i])) << i;
  return lanes & met.lanes;
}

template <class T, class Op> T fold_lanes(unsigned mask, T value, Op op) {
  const Exchange &met = exchange(mask, bits_as<uint64_t>(value));
  for (int i = 0; i < warpSize; i++)
    if (met.lanes >> i & 1 && i != lane()) value = op(value, bits_as<T>(met.values[i]));
  return value;
}

}  // namespace fcuda

FCUDA_API unsigned __activemask() { return fcuda::converged_lanes(); }
FCUDA_API void __syncwarp(unsigned mask = ~0u) { fcuda::exchange(mask, 0); }

// `first` and `last` bound this lane's segment of `width` lanes.
#define FCUDA_SHUFFLE(name, source)                                                          \
  template <class T> auto name##_sync(unsigned mask, T value, int n, int width = warpSize) { \
    int self = fcuda::lane(), first = self & -width, last = first + width - 1;               \
    n &= warpSize - 1;                                                                       \
    return fcuda::read_lane<fcuda::Shuffled<T>>(mask, value, source);                        \
  }                                                                                          \
  template <class T> auto name(T value, int n, int width = warpSize) {                       \
    return name##_sync(__activemask(), value, n, width);                                     \
  }
FCUDA_SHUFFLE(__shfl, first + n % width)
FCUDA_SHUFFLE(__shfl_up, self - n < first ? self : self - n)
FCUDA_SHUFFLE(__shfl_down, self + n > last ? self : self + n)
FCUDA_SHUFFLE(__shfl_xor, (self ^ n) > last ? self : self ^ n)

FCUDA_API unsigned __ballot_sync(unsigned mask, int vote) {
  return fcuda::lanes_where(mask, vote, [](uint64_t v) { return v != 0; });
}
FCUDA_API int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
FCUDA_API int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
FCUDA_API int __uni_sync(unsigned mask, int vote) { return __all_sync(mask, vote) | !__any_sync(mask, vote); }
FCUDA_API unsigned __ballot(int vote) { return __ballot_sync(__activemask(), vote); }
FCUDA_API int __any(int vote) { return __any_sync(__activemask(), vote); }
FCUDA_API int __all(int vote) { return __all_sync(__activemask(), vote); }

template <class T> unsigned __match_any_sync(unsigned mask, T value) {
  uint64_t mine = fcuda::bits_as<uint64_t>(value);
  return fcuda::lanes_where(mask, mine, [&](uint64_t v) { return v == mine; });
}
template <class T> unsigned __match_all_sync(unsigned mask, T value, int *same) {
  unsigned alike = __match_any_sync(mask, value);
  return (*same = alike == __ballot_sync(mask, 1)) ? mask : 0;
}

#define FCUDA_REDUCE(name, result)                                        \
  template <class T> T __reduce_##name##_sync(unsigned mask, T value) {   \
    return fcuda::fold_lanes(mask, value, [](T a, T b) { return result; }); \
  }
FCUDA_REDUCE(add, a + b) FCUDA_REDUCE(min, a < b ? a : b) FCUDA_REDUCE(max, a > b ? a : b)
FCUDA_REDUCE(and, a & b) FCUDA_REDUCE(or, a | b) FCUDA_REDUCE(xor, a ^ b)
