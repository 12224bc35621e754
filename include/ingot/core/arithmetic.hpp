// Arithmetic on single elements of any type, with no undefined behaviour: integers wrap, and conversions saturate.
#ifndef INGOT_CORE_ARITHMETIC_HPP
#define INGOT_CORE_ARITHMETIC_HPP

#include <math.h>

#include "ingot/core/float_bits.hpp"
#include "ingot/core/float_types.hpp"
#include "ingot/core/status.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace scalar {

template <class T> inline constexpr bool is_floating = detail::is_same<T, float> || detail::is_same<T, double>;
template <class T> inline constexpr bool is_signed = T(-1) < T(0);

/// An unsigned type that holds T and is not promoted to int.
template <class T> using Wrapping = detail::Conditional<(sizeof(T) > 4), uint64_t, uint32_t>;

/// Hides what the compiler knows of an integer.
template <class Bits> INGOT_INLINE Bits opaque(Bits bits) {
#if defined(__GNUC__)
  __asm__("" : "+r"(bits));
#endif
  return bits;
}

// Under -ffast-math a compiler drops code in which it sees an infinity or a NaN, and folds the tests for them. The
// processor handles them as ever.
#if INGOT_FAST_MATH
template <class T> INGOT_INLINE T infinity() { return T(detail::bit_cast<float>(opaque(detail::float_infinity))); }
template <class T> INGOT_INLINE T quiet_nan() { return T(detail::bit_cast<float>(opaque(detail::float_nan))); }
template <class T> INGOT_INLINE bool is_nan(T x) {
  return is_floating<T> &&
         (opaque(detail::bit_cast<uint32_t>(float(x))) & ~detail::float_sign) > detail::float_infinity;
}
#else
template <class T> constexpr T infinity() { return T(INFINITY); }
template <class T> constexpr T quiet_nan() { return T(NAN); }
template <class T> constexpr bool is_nan(T x) { return is_floating<T> && x != x; } // NOLINT(misc-redundant-expression)
#endif

/// The ends of T's range; the infinities for floating point.
template <class T> constexpr T highest() {
  if constexpr (is_floating<T>) {
    return infinity<T>();
  } else {
    return T(UINT64_MAX >> (64 - 8 * sizeof(T) + (is_signed<T> ? 1 : 0)));
  }
}
template <class T> constexpr T lowest() {
  if constexpr (is_floating<T>) {
    return -infinity<T>();
  } else if constexpr (is_signed<T>) {
    return T(-highest<T>() - 1);
  } else {
    return T(0);
  }
}

template <class T> constexpr T add(T a, T b) {
  using Wide = detail::Conditional<is_floating<T>, T, Wrapping<T>>;
  return T(Wide(a) + Wide(b));
}
template <class T> constexpr T subtract(T a, T b) {
  using Wide = detail::Conditional<is_floating<T>, T, Wrapping<T>>;
  return T(Wide(a) - Wide(b));
}
template <class T> constexpr T multiply(T a, T b) {
  using Wide = detail::Conditional<is_floating<T>, T, Wrapping<T>>;
  return T(Wide(a) * Wide(b));
}

/// NaN if either operand is.
template <class T> constexpr T max(T a, T b) { return a < b || is_nan(b) ? b : a; }
template <class T> constexpr T min(T a, T b) { return b < a || is_nan(b) ? b : a; }

template <class T> constexpr bool is_negative([[maybe_unused]] T x) {
  if constexpr (is_signed<T>) {
    return x < T(0);
  } else {
    return false;
  }
}
template <class T> constexpr T negate(T x) { return subtract(T(0), x); }
template <class T> constexpr T abs(T x) { return is_negative(x) ? negate(x) : x; }
template <class T> constexpr T sign(T x) { return x > T(0) ? T(1) : is_negative(x) ? T(-1) : x; }

template <class T> constexpr bool equal(const T& a, const T& b) { return a == b; }
template <class T> constexpr bool less(T a, T b) { return a < b; }
template <class T> constexpr bool less_equal(T a, T b) { return a <= b; }

/// Integer division, towards zero. Without a status, `b` must not be zero.
template <class T> constexpr T divide(T a, T b) { return is_signed<T> && b == T(-1) ? negate(a) : T(a / b); }
template <class T> constexpr T divide(T a, T b, Status& status) {
  if (b != 0) return divide(a, b);
  status = Status::division_by_zero;
  return 0;
}

/// The integer remainder with the sign of the dividend.
template <class T> constexpr T remainder(T a, T b) { return subtract(a, multiply(divide(a, b), b)); }
template <class T> constexpr T remainder(T a, T b, Status& status) {
  return subtract(a, multiply(divide(a, b, status), b));
}

/// Turns a remainder with the sign of the dividend into one with the sign of the divisor.
template <class T> constexpr T toward_divisor(T rest, T divisor) {
  return rest != T(0) && is_negative(rest) != is_negative(divisor) ? add(rest, divisor) : rest;
}

/// An integer power. A negative exponent gives the reciprocal, truncated.
template <class T, class Exponent> constexpr T power(T base, Exponent exponent) {
  if (is_negative(exponent)) {
    if (abs(base) != T(1)) return 0;
    return exponent % 2 == 0 ? T(1) : base;
  }
  T result = 1;
  for (; exponent != 0; exponent = Exponent(exponent / 2)) {
    if (exponent % 2 != 0) result = multiply(result, base);
    base = multiply(base, base);
  }
  return result;
}

/// Shifting by the width or more leaves no bits.
template <class T> constexpr T shift_left(T x, T count) {
  return Wrapping<T>(count) < 8 * sizeof(T) ? T(Wrapping<T>(x) << count) : T(0);
}
template <class T> constexpr T shift_right(T x, T count) {
  if (Wrapping<T>(count) < 8 * sizeof(T)) return T(x >> count);
  return is_negative(x) ? T(-1) : T(0);
}

/// Truncates a float or double; NaN gives 0. Types of 32 and 64 bits saturate. Narrower ones take the low bits of the
/// int32_t, as hardware does.
template <class T, class Float> constexpr T to_integer(Float x) {
  if constexpr (sizeof(T) < 4) {
    return T(to_integer<int32_t>(x));
  } else {
    if (x >= Float(highest<T>())) return highest<T>();
    if (x <= Float(lowest<T>())) return lowest<T>();
    return is_nan(x) ? T(0) : T(x);
  }
}

} // namespace scalar
} // namespace INGOT_ABI
} // namespace ingot

#endif
