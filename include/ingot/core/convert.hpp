// Conversions of single elements between any two numeric types.
#ifndef INGOT_CORE_CONVERT_HPP
#define INGOT_CORE_CONVERT_HPP

#include "ingot/core/arithmetic.hpp"
#include "ingot/core/float_bits.hpp"
#include "ingot/core/float_types.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace scalar {

template <class T> inline constexpr bool is_small_float = detail::is_same<T, Float8E8M0>;
template <class Bits, int Exponent, int Mantissa, int Bias, Specials Kind>
inline constexpr bool is_small_float<SmallFloat<Bits, Exponent, Mantissa, Bias, Kind>> = true;

/// Rounds to a floating-point type, truncates to an integer as to_integer does, and wraps between integers. With
/// Saturate, what is too large for a floating-point type of one byte becomes its largest number.
template <class To, bool Saturate = true, class From> INGOT_INLINE To convert(From x) {
  if constexpr (is_small_float<From>) {
    return convert<To, Saturate>(float(x));
  } else if constexpr (detail::is_same<To, Float8E8M0>) {
    return To(float(x), PowerRounding::up, Saturate);
  } else if constexpr (is_small_float<To>) {
    using Exact = detail::Conditional<detail::is_same<From, float>, float, double>;
    return Saturate && sizeof(To) == 1 ? To::saturated(Exact(x)) : To(Exact(x));
  } else if constexpr (detail::is_same<To, bool>) {
    return x != From(0);
  } else if constexpr (is_floating<From> && !is_floating<To>) {
    return to_integer<To>(x);
  } else {
    return To(x);
  }
}

/// Wraps an integer that is held in a byte around to `Bits` bits.
template <int Bits, class T> constexpr T wrap(T x) {
  constexpr unsigned sign = is_signed<T> ? 1U << (Bits - 1) : 0U;
  return T(int(((unsigned(x) & ((1U << Bits) - 1U)) ^ sign)) - int(sign));
}

template <class To, class From> INGOT_INLINE To reinterpret(From x) {
  if constexpr (detail::is_same<To, bool>) {
    return detail::bit_cast<uint8_t>(x) != 0;
  } else {
    To result;
    memcpy(static_cast<void*>(&result), &x, sizeof result);
    return result;
  }
}

} // namespace scalar
} // namespace INGOT_ABI
} // namespace ingot

#endif
