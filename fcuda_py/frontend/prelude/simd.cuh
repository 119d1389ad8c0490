// The video intrinsics, which work on the four bytes or the two halves of a word.
#pragma once

// `formula` gives one lane's result from its operands a and b, as integers of type Lane.
#define LANE(name, Lane, bits, formula)                                                           \
    __device__ unsigned __fcuda##name(unsigned x, unsigned y, int shift)                          \
    {                                                                                             \
        const int a = (Lane)(x >> shift), b = (Lane)(y >> shift), top = (1 << bits) - 1;          \
        return (unsigned)((formula) & top);                                                       \
    }

// `place` puts a lane's result into the word.
#define LANES(name, sign, place, formula)                                                         \
    LANE(name##4, sign char, 8, formula)                                                          \
    LANE(name##2, sign short, 16, formula)                                                        \
    __device__ unsigned name##4(unsigned x, unsigned y = 0)                                       \
    {                                                                                             \
        return __fcuda##name##4(x, y, 0) + place(__fcuda##name##4(x, y, 8), 8)                    \
            + place(__fcuda##name##4(x, y, 16), 16) + place(__fcuda##name##4(x, y, 24), 24);      \
    }                                                                                             \
    __device__ unsigned name##2(unsigned x, unsigned y = 0)                                       \
    { return __fcuda##name##2(x, y, 0) + place(__fcuda##name##2(x, y, 16), 16); }

#define IN_LANE(value, shift) (value << shift)
#define SUMMED(value, shift) value
#define EACH(name, sign, formula) LANES(name, sign, IN_LANE, formula)
#define EITHER_SIGN(name, formula) EACH(name##s, signed, formula) EACH(name##u, unsigned, formula)
#define SATURATED(value) __fcuda_min(__fcuda_max(value, -(top >> 1) - 1), top >> 1)
#define ORDER(name, op) EITHER_SIGN(__vcmp##name, -(a op b)) EITHER_SIGN(__vset##name, a op b)

EACH(__vadd, unsigned, a + b)
EACH(__vsub, unsigned, a - b)
EACH(__vneg, signed, -a)
EACH(__vabs, signed, a < 0 ? -a : a)
EACH(__vaddss, signed, SATURATED(a + b))
EACH(__vsubss, signed, SATURATED(a - b))
EACH(__vnegss, signed, SATURATED(-a))
EACH(__vabsss, signed, SATURATED(a < 0 ? -a : a))
EACH(__vaddus, unsigned, __fcuda_min(a + b, top))
EACH(__vsubus, unsigned, __fcuda_max(a - b, 0))
EACH(__vhaddu, unsigned, (a + b) >> 1)
EITHER_SIGN(__vavg, (a + b + (a + b >= 0)) >> 1)
EITHER_SIGN(__vabsdiff, a < b ? b - a : a - b)
EITHER_SIGN(__vmin, __fcuda_min(a, b))
EITHER_SIGN(__vmax, __fcuda_max(a, b))
LANES(__vsads, signed, SUMMED, a < b ? b - a : a - b)
LANES(__vsadu, unsigned, SUMMED, a < b ? b - a : a - b)
EACH(__vcmpeq, unsigned, -(a == b))
EACH(__vcmpne, unsigned, -(a != b))
EACH(__vseteq, unsigned, a == b)
EACH(__vsetne, unsigned, a != b)
ORDER(lt, <) ORDER(le, <=) ORDER(gt, >) ORDER(ge, >=)
