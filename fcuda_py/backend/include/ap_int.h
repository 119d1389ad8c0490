// ap_int and ap_uint for g++, where Vitis is absent: as masks and as wide words.
//
// Bits, ranges, shifts, equality and bitwise operators work at any width. For arithmetic, a value
// of up to 64 bits converts to a 64-bit integer, so a result that needs more bits wraps.
#ifndef FCUDA_AP_INT_H
#define FCUDA_AP_INT_H

#include <stdint.h>

#include <type_traits>

#include "fcuda_channel.h"

namespace fcuda_hls {

template <class T> using IfInteger = std::enable_if_t<std::is_integral<T>::value, int>;
template <class Word> class Range;

constexpr int bytes_for(int bits) { return bits <= 8 ? 1 : 2 * bytes_for((bits + 1) / 2); }
constexpr uint64_t ones(int count) { return count < 64 ? (uint64_t(1) << count) - 1 : ~uint64_t(0); }

#define FCUDA_BITWISE(op)                                                        \
  Bits &operator op##=(const Bits &other) {                                      \
    return *this = made_of([&](int at) { return from(at) op other.from(at); });  \
  }                                                                              \
  template <int V, bool S> auto operator op(const Bits<V, S> &other) const {     \
    Bits<(W + (S && !Signed) > V + (Signed && !S) ? W + (S && !Signed) : V + (Signed && !S)), \
         Signed || S> result = *this;                                            \
    return result op##= other;                                                   \
  }

template <int W, bool Signed> class alignas(bytes_for(W)) Bits {
  static_assert(0 < W && W <= 1024, "the width is from 1 to 1024 bits");
  using Native = std::conditional_t<Signed, long long, unsigned long long>;

 public:
  static const int width = W;

  Bits() = default;
  template <class T, IfInteger<T> = 0> Bits(T value)
      : Bits(made_of([&](int at) { return at ? -uint64_t(value < T()) : uint64_t(value); })) {}
  template <int V, bool S> Bits(const Bits<V, S> &other)
      : Bits(made_of([&](int at) { return other.from(at); })) {}
  template <class Word> Bits(const Range<Word> &range) : Bits(range.get()) {}

  operator Native() const {
    static_assert(W <= 64, "fcuda's ap_int.h has no arithmetic on more than 64 bits");
    return from(0);
  }
  int to_int() const { return from(0); }
  unsigned to_uint() const { return from(0); }
  long long to_int64() const { return from(0); }
  unsigned long long to_uint64() const { return from(0); }
  int length() const { return W; }

  Range<Bits> range(int high = W - 1, int low = 0) { return {*this, high, low}; }
  Range<const Bits> range(int high = W - 1, int low = 0) const { return {*this, high, low}; }
  Range<Bits> operator()(int high, int low) { return range(high, low); }
  Range<const Bits> operator()(int high, int low) const { return range(high, low); }
  Range<Bits> operator[](int at) { return range(at, at); }
  bool operator[](int at) const { return test(at); }
  bool test(int at) const { return range(at, at).to_int(); }
  void set_bit(int at, bool value) { range(at, at) = value; }

  // A shift keeps the width of its left side.
  template <class T, IfInteger<T> = 0> Bits operator<<(T count) const {
    return made_of([&](int at) { return from(at - (long long)count); });
  }
  template <class T, IfInteger<T> = 0> Bits operator>>(T count) const {
    return made_of([&](int at) { return from(at + (long long)count); });
  }
  Bits &operator<<=(int count) { return *this = *this << count; }
  Bits &operator>>=(int count) { return *this = *this >> count; }
  Bits operator~() const { return made_of([&](int at) { return ~from(at); }); }
  FCUDA_BITWISE(&) FCUDA_BITWISE(|) FCUDA_BITWISE(^)

  template <int V, bool S> bool operator==(const Bits<V, S> &other) const {
    for (int at = 0; at <= W || at <= V; at += 64)
      if (from(at) != other.from(at)) return false;
    return true;
  }
  template <int V, bool S> bool operator!=(const Bits<V, S> &other) const { return !(*this == other); }

  // These two are ours, and no part of AMD's class.
  // The 64 bits from bit `low` on. Below the word lie zeros, and above it its sign.
  uint64_t from(long long low) const {
    int shift = low & 63;
    return limb(low >> 6) >> shift | (shift ? limb((low >> 6) + 1) << (64 - shift) : 0);
  }

  // The word whose 64 bits from each `at` on are `bits(at)`.
  template <class Source> static Bits made_of(Source bits) {
    Bits word = Bits();
    for (int at = 0; at < W; at += 64) word.limbs[at / 64] = bits(at) & ones(W - at);
    return word;
  }

 private:
  uint64_t limb(long long index) const {
    uint64_t sign = -uint64_t(Signed && limbs[(W - 1) / 64] >> (W - 1) % 64);
    if (index < 0) return 0;
    return index * 64 < W ? limbs[index] | (sign & ~ones(W - index * 64)) : sign;
  }

  using Narrow = std::conditional_t<W <= 8, uint8_t, std::conditional_t<W <= 16, uint16_t, uint32_t>>;
  std::conditional_t<W <= 32, Narrow, uint64_t> limbs[(W + 63) / 64];
};

#undef FCUDA_BITWISE

template <class Word> class Range {
  using Value = Bits<Word::width, false>;

 public:
  Range(Word &word, int high, int low) : word(word), low(low), count(high - low + 1) {
    if (low < 0 || high < low || high >= Word::width)
      fail("bits %d to %d are out of bounds of a word of %d", high, low, Word::width);
  }
  Range(const Range &) = default;

  Value get() const {
    return Value::made_of([&](int at) { return at < count ? word.from(low + at) & ones(count - at) : 0; });
  }
  operator unsigned long long() const { return to_uint64(); }
  int to_int() const { return to_uint64(); }
  unsigned to_uint() const { return to_uint64(); }
  unsigned long long to_uint64() const { return word.from(low) & ones(count); }

  Range &operator=(const Range &other) { return *this = other.get(); }
  template <class T> Range &operator=(const T &value) {
    Value part = value;
    word = Word::made_of([&](int at) {
      auto below = [&](int end) { return end > at ? ones(end - at) : 0; };
      uint64_t inside = below(low + count) & ~below(low);
      return inside ? (word.from(at) & ~inside) | (part.from(at - low) & inside) : word.from(at);
    });
    return *this;
  }

 private:
  Word &word;
  int low, count;
};

}  // namespace fcuda_hls

template <int W> using ap_int = fcuda_hls::Bits<W, true>;
template <int W> using ap_uint = fcuda_hls::Bits<W, false>;

#endif
