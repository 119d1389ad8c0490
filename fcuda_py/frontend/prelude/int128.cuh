// `__int128` and `unsigned __int128`, as classes of two 64-bit halves that convert like integers.
#pragma once
#define HAS_INT128

struct __int128_t;
struct __uint128_t;

// By their rank in the usual arithmetic conversions: what is no number has none.
constexpr int __fcuda_narrow = 1, __fcuda_signed_wide = 2, __fcuda_unsigned_wide = 3, __fcuda_floating = 4;
template <class T> constexpr int __fcuda_rank = __is_enum(T) ? __fcuda_narrow : 0;
#define RANK(T, rank) template <> constexpr int __fcuda_rank<T> = __fcuda_##rank;
#define NARROW(T) RANK(signed T, narrow) RANK(unsigned T, narrow)
NARROW(char) NARROW(short) NARROW(int) NARROW(long) NARROW(long long)
RANK(bool, narrow) RANK(char, narrow) RANK(wchar_t, narrow) RANK(char16_t, narrow) RANK(char32_t, narrow)
RANK(__int128_t, signed_wide) RANK(__uint128_t, unsigned_wide)
RANK(float, floating) RANK(double, floating) RANK(long double, floating)
template <class T> constexpr int __fcuda_rank<const T> = __fcuda_rank<T>;
template <class T> constexpr int __fcuda_rank<volatile T> = __fcuda_rank<T>;

template <class T> constexpr bool __fcuda_is_wide
    = __fcuda_rank<T> == __fcuda_signed_wide || __fcuda_rank<T> == __fcuda_unsigned_wide;
template <class A, class B> constexpr bool __fcuda_are_wide_operands
    = __fcuda_rank<A> && __fcuda_rank<B> && (__fcuda_is_wide<A> || __fcuda_is_wide<B>);

template <bool Holds, class T = void> struct __fcuda_if {};
template <class T> struct __fcuda_if<true, T> { typedef T type; };
template <bool First, class A, class B> struct __fcuda_either { typedef A type; };
template <class A, class B> struct __fcuda_either<false, A, B> { typedef B type; };
template <class A, class B, class Result> using __fcuda_if_wide
    = typename __fcuda_if<__fcuda_are_wide_operands<A, B>, Result>::type;
template <class A, class B> using __fcuda_common
    = __fcuda_if_wide<A, B, typename __fcuda_either<(__fcuda_rank<A> > __fcuda_rank<B>), A, B>::type>;

template <class T, class Wide> __device__ T __fcuda_wide_to_float(Wide value);
template <class Wide> __device__ constexpr Wide __fcuda_float_to_wide(double value);

// `High` is the type of the upper half, where its sign matters.
#define WIDE_CLASS(Wide, High)                                                                    \
    struct __align__(16) Wide {                                                                   \
        typedef High high_type;                                                                   \
        unsigned long long low, high;                                                             \
        Wide() = default;                                                                         \
        __device__ constexpr Wide(unsigned long long high, unsigned long long low)                \
            : low(low), high(high) {}                                                             \
        template <class T, class = typename __fcuda_if<__fcuda_rank<T> != 0>::type>               \
        __device__ constexpr Wide(T value)                                                        \
        {                                                                                         \
            if constexpr (__fcuda_is_wide<T>) low = value.low, high = value.high;                 \
            else if constexpr (__fcuda_rank<T> == __fcuda_floating)                               \
                *this = __fcuda_float_to_wide<Wide>(value);                                       \
            else if constexpr ((T)-1 < (T)0) low = (long long)value, high = (long long)value >> 63; \
            else low = (unsigned long long)value, high = 0;                                       \
        }                                                                                         \
        __device__ constexpr operator long long() const { return low; } /* as an index */         \
        template <class T, class = typename __fcuda_if<__fcuda_rank<T> && !__fcuda_is_wide<T> >::type> \
        __device__ constexpr operator T() const                                                   \
        {                                                                                         \
            if constexpr (__is_same(T, bool)) return (low | high) != 0;                           \
            else if constexpr (__fcuda_rank<T> == __fcuda_floating)                               \
                return __fcuda_wide_to_float<T>(*this);                                           \
            else return (T)low;                                                                   \
        }                                                                                         \
    };

WIDE_CLASS(__int128_t, long long)
WIDE_CLASS(__uint128_t, unsigned long long)

// The whole product of two halves, from those of their quarters.
__device__ constexpr __uint128_t __fcuda_wide_product(unsigned long long a, unsigned long long b)
{
    unsigned long long a0 = (unsigned)a, a1 = a >> 32, b0 = (unsigned)b, b1 = b >> 32;
    unsigned long long lowest = a0 * b0, cross = a1 * b0 + (lowest >> 32);
    unsigned long long middle = a0 * b1 + (unsigned)cross;
    return __uint128_t(a1 * b1 + (cross >> 32) + (middle >> 32), middle << 32 | (unsigned)lowest);
}

struct __fcuda_wide_division { __uint128_t quotient, remainder; };
template <class Wide> __device__ constexpr __fcuda_wide_division __fcuda_wide_divide(Wide a, Wide b);

#define WIDE_OPERATORS(Wide, High)                                                                \
    __device__ constexpr bool operator==(Wide a, Wide b) { return (a.low == b.low) & (a.high == b.high); } \
    __device__ constexpr bool operator<(Wide a, Wide b)                                           \
    { return a.high == b.high ? a.low < b.low : (High)a.high < (High)b.high; }                    \
    __device__ constexpr bool operator!=(Wide a, Wide b) { return !(a == b); }                    \
    __device__ constexpr bool operator>(Wide a, Wide b) { return b < a; }                         \
    __device__ constexpr bool operator<=(Wide a, Wide b) { return !(b < a); }                     \
    __device__ constexpr bool operator>=(Wide a, Wide b) { return !(a < b); }                     \
    __device__ constexpr Wide operator&(Wide a, Wide b) { return Wide(a.high & b.high, a.low & b.low); } \
    __device__ constexpr Wide operator|(Wide a, Wide b) { return Wide(a.high | b.high, a.low | b.low); } \
    __device__ constexpr Wide operator^(Wide a, Wide b) { return Wide(a.high ^ b.high, a.low ^ b.low); } \
    __device__ constexpr Wide operator+(Wide a, Wide b)                                           \
    { return Wide(a.high + b.high + (a.low > ~b.low), a.low + b.low); }                           \
    __device__ constexpr Wide operator-(Wide a, Wide b)                                           \
    { return Wide(a.high - b.high - (a.low < b.low), a.low - b.low); }                            \
    __device__ constexpr Wide operator*(Wide a, Wide b)                                           \
    {                                                                                             \
        __uint128_t product = __fcuda_wide_product(a.low, b.low);                                 \
        return Wide(product.high + a.low * b.high + a.high * b.low, product.low);                 \
    }                                                                                             \
    __device__ constexpr Wide operator/(Wide a, Wide b) { return __fcuda_wide_divide(a, b).quotient; } \
    __device__ constexpr Wide operator%(Wide a, Wide b) { return __fcuda_wide_divide(a, b).remainder; } \
    /* A half that is shifted by 64 or more is gone, as on the GPU. */                            \
    __device__ constexpr Wide operator<<(Wide a, unsigned count)                                  \
    {                                                                                             \
        return Wide(count < 64 ? a.high << count | a.low >> (64 - count) : a.low << (count - 64), \
                    a.low << count);                                                              \
    }                                                                                             \
    __device__ constexpr Wide operator>>(Wide a, unsigned count)                                  \
    {                                                                                             \
        return Wide((High)a.high >> count,                                                        \
                    count < 64 ? a.low >> count | a.high << (64 - count) : (High)a.high >> (count - 64)); \
    }

WIDE_OPERATORS(__int128_t, long long)
WIDE_OPERATORS(__uint128_t, unsigned long long)

// Operands of two types first become of one.
#define ASSIGNING(op)                                                                             \
    template <class A, class B> __device__ constexpr __fcuda_if_wide<A, B, A> &operator op##=(A &a, B b) \
    { return a = (A)(a op b); }
#define MIXED(op, ...)                                                                            \
    template <class A, class B> __device__ constexpr __fcuda_if_wide<A, B, __VA_ARGS__> operator op(A a, B b) \
    { return (__fcuda_common<A, B>)a op (__fcuda_common<A, B>)b; }
#define ARITHMETIC(op) MIXED(op, __fcuda_common<A, B> ) ASSIGNING(op)
#define SHIFT(op)                                                                                 \
    template <class A, class B, class = __fcuda_if_wide<A, B, void> >                             \
    __device__ constexpr auto operator op(A a, B count) { return a op (unsigned)count; }          \
    ASSIGNING(op)

ARITHMETIC(+) ARITHMETIC(-) ARITHMETIC(*) ARITHMETIC(/) ARITHMETIC(%)
ARITHMETIC(&) ARITHMETIC(|) ARITHMETIC(^) SHIFT(<<) SHIFT(>>)
MIXED(==, bool) MIXED(!=, bool) MIXED(<, bool) MIXED(>, bool) MIXED(<=, bool) MIXED(>=, bool)

#define UNARY template <class T> __device__ constexpr __fcuda_if_wide<T, T, T>
UNARY operator+(T a) { return a; }
UNARY operator-(T a) { return T(0) - a; }
UNARY operator~(T a) { return T(~a.high, ~a.low); }
UNARY &operator++(T &a) { return a += 1; }
UNARY &operator--(T &a) { return a -= 1; }
UNARY operator++(T &a, int) { return (a += 1) - 1; }
UNARY operator--(T &a, int) { return (a -= 1) + 1; }

template <class Wide> __device__ constexpr bool __fcuda_is_negative(Wide a)
{ return (typename Wide::high_type)a.high < 0; }

// -a, where `negates`: all bits are flipped, and one is added.
__device__ constexpr __uint128_t __fcuda_negated_if(bool negates, __uint128_t a)
{
    unsigned long long all = -(unsigned long long)negates;
    return __uint128_t((a.high ^ all) + (negates & (a.low == 0)), (a.low ^ all) + negates);
}

// Long division, a bit at a time. The quotient's bits move in as the dividend's move out.
template <class Wide> __device__ constexpr __fcuda_wide_division __fcuda_wide_divide(Wide a, Wide b)
{
    bool a_negative = __fcuda_is_negative(a), b_negative = __fcuda_is_negative(b);
    __uint128_t bits = __fcuda_negated_if(a_negative, a), divisor = __fcuda_negated_if(b_negative, b);
    unsigned long long high = 0, low = 0;
    for (int step = 0; step < 128; step++) {
        high = high << 1 | low >> 63;
        low = low << 1 | bits.high >> 63;
        bool fits = high == divisor.high ? low >= divisor.low : high > divisor.high;
        high = fits ? high - divisor.high - (low < divisor.low) : high;
        low = fits ? low - divisor.low : low;
        bits.high = bits.high << 1 | bits.low >> 63;
        bits.low = bits.low << 1 | fits;
    }
    return {__fcuda_negated_if(a_negative != b_negative, bits),
            __fcuda_negated_if(a_negative, __uint128_t(high, low))};
}

extern "C" __device__ int fcuda_clz64(unsigned long long);

// The top 64 bits are rounded, with their last bit standing for all below.
template <class T, class Wide> __device__ T __fcuda_wide_to_float(Wide value)
{
    bool negative = __fcuda_is_negative(value);
    __uint128_t size = __fcuda_negated_if(negative, value);
    unsigned dropped = 64 - fcuda_clz64(size.high);
    unsigned long long top = (size >> dropped).low | (size.low << (64 - dropped) != 0);
    T result = (T)top * (T)(1ull << dropped / 2) * (T)(1ull << (dropped + 1) / 2);
    return negative ? -result : result;
}

// Out of range it clamps, and NaN gives the top bit alone, as with 64 bits.
template <class Wide> __device__ constexpr Wide __fcuda_float_to_wide(double value)
{
    constexpr bool has_sign = __is_same(Wide, __int128_t);
    double size = value < 0 ? (has_sign ? -value : 0) : value;
    if (size != size || (has_sign && value <= -0x1p127)) return Wide(1ull << 63, 0);
    if (size >= (has_sign ? 0x1p127 : 0x1p128)) return Wide(~0ull >> has_sign, ~0ull);
    unsigned long long high = size * 0x1p-64, low = size - high * 0x1p64;
    return __fcuda_negated_if(value < 0, __uint128_t(high, low));
}
