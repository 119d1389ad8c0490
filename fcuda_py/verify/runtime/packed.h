// CUDA's operations on two halfwords or four bytes within an unsigned int.
#pragma once

namespace fcuda {

template <class Part, class Op> unsigned each_part(unsigned x, unsigned y, Op op) {
  constexpr unsigned bits = 8 * sizeof(Part), ones = (1u << bits) - 1;
  unsigned packed = 0;
  for (unsigned at = 0; at < 32; at += bits) packed |= (op(Part(x >> at), Part(y >> at)) & ones) << at;
  return packed;
}

template <class Part> unsigned sum_of_distances(unsigned x, unsigned y) {
  unsigned sum = 0;
  for (unsigned at = 0; at < 32; at += 8 * sizeof(Part)) sum += abs(Part(x >> at) - Part(y >> at));
  return sum;
}

}  // namespace fcuda

#define FCUDA_PARTS(name, P, result)                                       \
  FCUDA_API unsigned name(unsigned x, unsigned y = 0) {                    \
    using Part = P;                                                        \
    return fcuda::each_part<Part>(x, y, [](int a, int b) { return result; }); \
  }
#define FCUDA_SIGNED(name, result) FCUDA_PARTS(name##2, int16_t, result) FCUDA_PARTS(name##4, int8_t, result)
#define FCUDA_UNSIGNED(name, result) FCUDA_PARTS(name##2, uint16_t, result) FCUDA_PARTS(name##4, uint8_t, result)
#define FCUDA_BOTH(name, result) FCUDA_SIGNED(name##s, result) FCUDA_UNSIGNED(name##u, result)
#define FCUDA_ORDER(name, op) FCUDA_BOTH(__vset##name, int(a op b)) FCUDA_BOTH(__vcmp##name, -int(a op b))
#define FCUDA_CLIP(value) fcuda::saturated<Part>(value)

FCUDA_SIGNED(__vadd, a + b) FCUDA_SIGNED(__vaddss, FCUDA_CLIP(a + b)) FCUDA_UNSIGNED(__vaddus, FCUDA_CLIP(a + b))
FCUDA_SIGNED(__vsub, a - b) FCUDA_SIGNED(__vsubss, FCUDA_CLIP(a - b)) FCUDA_UNSIGNED(__vsubus, FCUDA_CLIP(a - b))
FCUDA_SIGNED(__vabs, abs(a)) FCUDA_SIGNED(__vabsss, FCUDA_CLIP(abs(a)))
FCUDA_SIGNED(__vneg, -a) FCUDA_SIGNED(__vnegss, FCUDA_CLIP(-a))
FCUDA_BOTH(__vabsdiff, abs(a - b)) FCUDA_BOTH(__vmin, min(a, b)) FCUDA_BOTH(__vmax, max(a, b))
FCUDA_BOTH(__vavg, (a + b + (a + b >= 0)) >> 1) FCUDA_UNSIGNED(__vhaddu, (a + b) >> 1)
FCUDA_ORDER(lt, <) FCUDA_ORDER(le, <=) FCUDA_ORDER(gt, >) FCUDA_ORDER(ge, >=)
FCUDA_SIGNED(__vseteq, int(a == b)) FCUDA_SIGNED(__vcmpeq, -int(a == b))
FCUDA_SIGNED(__vsetne, int(a != b)) FCUDA_SIGNED(__vcmpne, -int(a != b))

#define __vsads2 fcuda::sum_of_distances<int16_t>
#define __vsads4 fcuda::sum_of_distances<int8_t>
#define __vsadu2 fcuda::sum_of_distances<uint16_t>
#define __vsadu4 fcuda::sum_of_distances<uint8_t>

#define FCUDA_DOT_PRODUCTS(T, Half, Byte)                                                                \
  FCUDA_API T __dp2a_lo(T a, T b, T sum) { return sum + Half(a) * Byte(b) + Half(a >> 16) * Byte(b >> 8); } \
  FCUDA_API T __dp2a_hi(T a, T b, T sum) { return __dp2a_lo(a, b >> 16, sum); }                          \
  FCUDA_API T __dp4a(T a, T b, T sum) {                                                                  \
    for (int at = 0; at < 32; at += 8) sum += Byte(a >> at) * Byte(b >> at);                             \
    return sum;                                                                                          \
  }
FCUDA_DOT_PRODUCTS(int, int16_t, int8_t) FCUDA_DOT_PRODUCTS(unsigned, uint16_t, uint8_t)
