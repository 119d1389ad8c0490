// The GPU's results where C++ leaves them open: conversions out of range, shifts by the width or
// more, and the least integer divided by -1.
//
// g++ calls the handlers at the end of this file when such an operation is about to happen. They
// note its place, and open_results.py then puts one of the markers Left, Right, Real or Via there.
#pragma once

namespace fcuda {

template <class T> constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;
template <> inline constexpr bool is_integer<__int128> = true;
template <> inline constexpr bool is_integer<unsigned __int128> = true;
template <class T> constexpr bool is_real = std::is_floating_point_v<T>;
template <class T> constexpr bool is_number = std::is_arithmetic_v<T> || is_integer<T>;
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> constexpr T least = is_signed<T> ? T(T(1) << (8 * sizeof(T) - 1)) : T(0);

// A real number without its fraction, or the nearer end of To's range.
template <class To> constexpr To saturated(long double value) {
  constexpr To most = To(~least<To>);
  return value >= most ? most : value <= least<To> ? least<To> : To(value);
}

template <class To, class From> constexpr To from_nan() {
  return sizeof(To) >= 8 || sizeof(From) == 8 ? To(To(1) << (8 * sizeof(To) - 1)) : 0;
}

template <class To, class From> constexpr To converted(From value) {
  if constexpr (!is_integer<To> || !is_real<From>) return (To)value;
  else if constexpr (sizeof(To) < 4) return converted<std::conditional_t<is_signed<To>, int, unsigned>>(value);
  else return value == value ? saturated<To>(value) : from_nan<To, From>();
}

// Only the low 32 bits of a count are read, as an unsigned number.
template <class A, class B> constexpr auto shifted_left(A a, B b) {
  return unsigned(b) < 8 * sizeof(+a) ? a << unsigned(b) : 0;
}
template <class A, class B> constexpr auto shifted_right(A a, B b) {
  return unsigned(b) < 8 * sizeof(+a) ? a >> unsigned(b) : a >> (8 * sizeof(+a) - 1) >> 1;
}

template <class T> constexpr bool is_minus_one(T divisor) { return is_integer<T> && is_signed<T> && divisor == T(-1); }
template <class A, class B> constexpr auto quotient(A a, B b) {
  using T = decltype(a / b);
  return is_minus_one<T>(b) ? -T(a) : a / b;
}
template <class A, class B> constexpr auto residue(A a, B b) { return is_minus_one<decltype(a % b)>(b) ? 0 : a % b; }

// A number that converts itself as the GPU would.
template <class T> struct Operand {
  T value;
  template <class To, class = std::enable_if_t<is_number<To>>> constexpr operator To() const {
    return converted<To>(value);
  }
};

// `Right{} = x` makes an Operand of any number, and `Real{} = x` of a real one. They pass on what
// other instances of a template have in that place.
template <bool Integers> struct Marker {
  template <class T, class = std::enable_if_t<is_number<T>>> constexpr auto operator=(T value) const {
    if constexpr (Integers || is_real<T>) return Operand<T>{value};
    else return value;
  }
  template <class T, class = std::enable_if_t<!is_number<std::decay_t<T>>>> constexpr T operator=(T &&value) const {
    return std::forward<T>(value);
  }
};
using Right = Marker<true>;
using Real = Marker<false>;

// `(T)(Via<T>)x` is `(T)x`.
template <class To> struct Cast {
  To value;
  template <class From> constexpr Cast(From from) : value(converted<To>(from)) {}
  constexpr operator To() const { return value; }
};
template <class T> using Via = std::conditional_t<is_integer<std::remove_cv_t<T>>, Cast<std::remove_cv_t<T>>, T>;

// `a / Left{} / b` is `a / b`.
struct Left {};
template <class T> struct LeftOperand {
  T value;
};
template <class T> constexpr bool is_scalar = is_number<T> || std::is_enum_v<T>;

#define FCUDA_ASSIGNMENT(op, result)                                                        \
  template <class A, class B, class = std::enable_if_t<is_number<std::remove_cv_t<A>>>>     \
  constexpr A &operator op##=(A &target, Operand<B> right) {                                \
    auto a = target;                                                                        \
    B b = right.value;                                                                      \
    target = converted<decltype(a)>(result);                                                \
    return target;                                                                          \
  }
#define FCUDA_OPERATION(op, function)                                                       \
  template <class A> constexpr LeftOperand<A> operator op(A a, Left) { return {a}; }        \
  template <class A, class B> constexpr auto operator op(LeftOperand<A> a, B b) {           \
    if constexpr (is_scalar<A> && is_scalar<B>) return function(a.value, b);                \
    else return a.value op b;                                                               \
  }                                                                                         \
  FCUDA_ASSIGNMENT(op, function(a, b))
FCUDA_ASSIGNMENT(+, a + b) FCUDA_ASSIGNMENT(-, a - b) FCUDA_ASSIGNMENT(*, a * b)
FCUDA_OPERATION(<<, shifted_left) FCUDA_OPERATION(>>, shifted_right)
FCUDA_OPERATION(/, quotient) FCUDA_OPERATION(%, residue)

// Each handler's data begins with the place. One whose line is 0 has been noted.
inline void note_open_result(void *data, const char *kind) {
  struct Place {
    const char *file;
    unsigned line;
  } &place = *(Place *)data;
  if (unsigned line = std::exchange(place.line, 0)) {
    hold(true);
    FILE *notes = fopen("open_results", "a");
    fprintf(notes, "%s %u %s\n", kind, line, place.file);
    fclose(notes);
    hold(false);
  }
}

extern "C" void __ubsan_handle_float_cast_overflow(void *data, void *) { note_open_result(data, "conversion"); }
extern "C" void __ubsan_handle_shift_out_of_bounds(void *data, void *, void *) { note_open_result(data, "shift"); }
extern "C" void __ubsan_handle_divrem_overflow(void *data, void *, void *divisor) {
  if (!divisor) fail("divides by zero");
  note_open_result(data, "division");
}

}  // namespace fcuda
