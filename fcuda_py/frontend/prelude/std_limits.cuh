// std::numeric_limits.
#pragma once

namespace std {

template <class T> struct numeric_limits;

#define LIMIT(T, name, value) static __device__ constexpr T name() { return value; }

#define INTEGER_LIMITS(T, low, high)                                                              \
    template <> struct numeric_limits<T> {                                                        \
        static constexpr bool is_integer = true, is_signed = low < 0, has_infinity = false;       \
        static constexpr int digits = 8 * sizeof(T) - (low < 0);                                  \
        LIMIT(T, min, low) LIMIT(T, lowest, low) LIMIT(T, max, high)                              \
        LIMIT(T, epsilon, 0) LIMIT(T, infinity, 0) LIMIT(T, quiet_NaN, 0)                         \
    };

#define FLOAT_LIMITS(T, prefix)                                                                   \
    template <> struct numeric_limits<T> {                                                        \
        static constexpr bool is_integer = false, is_signed = true, has_infinity = true;          \
        static constexpr int digits = prefix##_MANT_DIG;                                          \
        LIMIT(T, min, prefix##_MIN) LIMIT(T, lowest, -prefix##_MAX) LIMIT(T, max, prefix##_MAX)   \
        LIMIT(T, epsilon, prefix##_EPSILON) LIMIT(T, denorm_min, prefix##_TRUE_MIN)               \
        LIMIT(T, infinity, INFINITY) LIMIT(T, quiet_NaN, NAN)                                     \
    };

INTEGER_LIMITS(char, CHAR_MIN, CHAR_MAX)
INTEGER_LIMITS(signed char, SCHAR_MIN, SCHAR_MAX)
INTEGER_LIMITS(unsigned char, 0, UCHAR_MAX)
INTEGER_LIMITS(short, SHRT_MIN, SHRT_MAX)
INTEGER_LIMITS(unsigned short, 0, USHRT_MAX)
INTEGER_LIMITS(int, INT_MIN, INT_MAX)
INTEGER_LIMITS(unsigned, 0, UINT_MAX)
INTEGER_LIMITS(long, LONG_MIN, LONG_MAX)
INTEGER_LIMITS(unsigned long, 0, ULONG_MAX)
INTEGER_LIMITS(long long, LLONG_MIN, LLONG_MAX)
INTEGER_LIMITS(unsigned long long, 0, ULLONG_MAX)
#ifdef HAS_INT128
INTEGER_LIMITS(__int128, (__int128(1) << 127), ~(__int128(1) << 127))
INTEGER_LIMITS(unsigned __int128, 0, ~__uint128_t(0))
#endif
FLOAT_LIMITS(float, FLT)
FLOAT_LIMITS(double, DBL)

}  // namespace std
