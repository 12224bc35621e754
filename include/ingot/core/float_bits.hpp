// The bits of a float.
#ifndef INGOT_CORE_FLOAT_BITS_HPP
#define INGOT_CORE_FLOAT_BITS_HPP

#include <string.h>

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

template <class To, class From> INGOT_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

inline constexpr uint32_t float_sign = 0x80000000U;
inline constexpr uint32_t float_infinity = 0x7F800000U;
inline constexpr uint32_t float_nan = 0x7FC00000U;
inline constexpr int float_mantissa_bits = 23;
inline constexpr int float_bias = 127;

/// Narrows with "round to odd", after which rounding to a still narrower type gives what rounding once would.
inline float narrow_to_odd(double x) {
  const float nearest = float(x);
  const double back = nearest;
  if (!(back < x || back > x)) return nearest;
  const bool away_from_zero = x > 0 ? back > x : back < x;
  return bit_cast<float>((bit_cast<uint32_t>(nearest) - (away_from_zero ? 1U : 0U)) | 1U);
}

} // namespace detail
} // namespace INGOT_ABI

} // namespace ingot

#endif
