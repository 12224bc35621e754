// Floating-point storage types narrower than float. They hold bits and convert; all arithmetic happens in float.
#pragma once

#include "ingot/core/float_bits.hpp"

namespace ingot {

/// What a format uses its largest bit patterns for.
enum class Specials {
  ieee,              ///< The top exponent holds the infinities and NaNs.
  top_nan,           ///< No infinity; the largest magnitude is NaN.
  negative_zero_nan, ///< No infinity; the code of -0 is NaN.
  none,              ///< Every code is a finite number.
};

inline namespace INGOT_ABI {
namespace detail {

constexpr uint32_t shift_to_nearest_even(uint32_t x, int count) {
  if (count > 31) return 0;
  return (x + (1U << (count - 1)) - 1U + ((x >> count) & 1U)) >> count;
}

template <int ExponentBits, int MantissaBits, int Bias, Specials Kind> struct FloatCodec {
  static constexpr uint32_t sign_bit = 1U << (ExponentBits + MantissaBits);
  static constexpr uint32_t infinity = sign_bit - (1U << MantissaBits);
  static constexpr uint32_t largest = Kind == Specials::ieee      ? infinity - 1
                                      : Kind == Specials::top_nan ? sign_bit - 2
                                                                  : sign_bit - 1;
  static constexpr int dropped_bits = float_mantissa_bits - MantissaBits;
  static constexpr uint32_t rebias = uint32_t(float_bias - Bias) << float_mantissa_bits;

  static float decode(uint32_t code) {
    const uint32_t sign = (code & sign_bit) != 0 ? float_sign : 0U;
    const uint32_t magnitude = code & (sign_bit - 1);
    if (Kind == Specials::negative_zero_nan && code == sign_bit) return bit_cast<float>(float_nan);
    if (magnitude > largest) {
      return bit_cast<float>(sign | (Kind == Specials::ieee && magnitude == infinity ? float_infinity : float_nan));
    }
    if constexpr (Bias != float_bias) {
      if (magnitude < (1U << MantissaBits)) {
        const float unit = bit_cast<float>(uint32_t(float_bias + 1 - Bias - MantissaBits) << float_mantissa_bits);
        return bit_cast<float>(sign | bit_cast<uint32_t>(float(magnitude) * unit));
      }
    }
    return bit_cast<float>(sign | ((magnitude << dropped_bits) + rebias));
  }

  static uint32_t encode(float value, bool saturate) {
    const uint32_t bits = bit_cast<uint32_t>(value);
    const uint32_t sign = (bits & float_sign) != 0 ? sign_bit : 0U;
    const uint32_t magnitude = bits & ~float_sign;
    if (magnitude > float_infinity) return nan(sign);

    const uint32_t code = round_magnitude(magnitude);
    if (code > largest) {
      if (saturate || Kind == Specials::none) return sign | largest;
      return Kind == Specials::ieee ? sign | infinity : nan(sign);
    }
    return Kind == Specials::negative_zero_nan && code == 0 ? 0U : sign | code;
  }

private:
  static constexpr uint32_t nan(uint32_t sign) {
    if (Kind == Specials::ieee) return sign | infinity | (1U << (MantissaBits - 1));
    if (Kind == Specials::top_nan) return sign | (sign_bit - 1);
    return Kind == Specials::none ? sign ^ sign_bit : sign_bit; // With no NaN to give, a zero.
  }

  static constexpr uint32_t round_magnitude(uint32_t magnitude) {
    constexpr uint32_t hidden_bit = 1U << float_mantissa_bits;
    if (Bias == float_bias || magnitude >= rebias + hidden_bit) {
      return shift_to_nearest_even(magnitude - rebias, dropped_bits);
    }
    const int below_normal = float_bias - Bias + 1 - int(magnitude >> float_mantissa_bits);
    return shift_to_nearest_even((magnitude & (hidden_bit - 1)) | hidden_bit, dropped_bits + below_normal);
  }
};

} // namespace detail
} // namespace INGOT_ABI

namespace shared_types {

/// How a number becomes a power of two.
enum class PowerRounding { up, down, nearest };

/// Conversions round to nearest, ties to even. Overflow gives infinity, or NaN in a format that has none.
template <class Bits, int ExponentBits, int MantissaBits, int Bias, Specials Kind> struct SmallFloat {
  Bits bits;

  SmallFloat() = default;
  INGOT_ABI_TAG INGOT_INLINE explicit SmallFloat(float value) : bits(Bits(Codec::encode(value, false))) {}
  INGOT_ABI_TAG INGOT_INLINE explicit SmallFloat(double value) : SmallFloat(detail::narrow_to_odd(value)) {}
  INGOT_ABI_TAG INGOT_INLINE explicit operator float() const { return Codec::decode(bits); }

  INGOT_ABI_TAG static constexpr SmallFloat from_bits(Bits code) {
    SmallFloat result{};
    result.bits = code;
    return result;
  }

  /// Overflow and infinity give the largest finite number instead.
  INGOT_ABI_TAG INGOT_INLINE static SmallFloat saturated(float value) {
    return from_bits(Bits(Codec::encode(value, true)));
  }
  INGOT_ABI_TAG INGOT_INLINE static SmallFloat saturated(double value) {
    return saturated(detail::narrow_to_odd(value));
  }

private:
  using Codec = detail::FloatCodec<ExponentBits, MantissaBits, Bias, Kind>;
};

using Float16 = SmallFloat<uint16_t, 5, 10, 15, Specials::ieee>;
using BFloat16 = SmallFloat<uint16_t, 8, 7, 127, Specials::ieee>;
using Float8E4M3FN = SmallFloat<uint8_t, 4, 3, 7, Specials::top_nan>;
using Float8E4M3FNUZ = SmallFloat<uint8_t, 4, 3, 8, Specials::negative_zero_nan>;
using Float8E5M2 = SmallFloat<uint8_t, 5, 2, 15, Specials::ieee>;
using Float8E5M2FNUZ = SmallFloat<uint8_t, 5, 2, 16, Specials::negative_zero_nan>;
/// One value in the low four bits of a byte.
using Float4E2M1 = SmallFloat<uint8_t, 2, 1, 1, Specials::none>;

/// An unsigned power of two, 2^(bits - 127), as block scales use. 255 is NaN.
struct Float8E8M0 {
  uint8_t bits;

  Float8E8M0() = default;

  /// Ignores the sign. Infinity gives NaN, and so does rounding beyond 2^127 unless it saturates.
  INGOT_ABI_TAG INGOT_INLINE explicit Float8E8M0(float value, PowerRounding rounding = PowerRounding::up,
                                                 bool saturate = true) {
    constexpr uint32_t half = 1U << (detail::float_mantissa_bits - 1);
    const uint32_t magnitude = detail::bit_cast<uint32_t>(value) & ~detail::float_sign;
    const uint32_t exponent = magnitude >> detail::float_mantissa_bits;
    const uint32_t fraction = magnitude & (2 * half - 1);
    const bool nearer_above = fraction > half || (fraction == half && exponent > 0);
    const bool goes_up =
        rounding == PowerRounding::up ? fraction > 0 : rounding == PowerRounding::nearest && nearer_above;
    bits = uint8_t(goes_up && exponent < (saturate ? 254U : 255U) ? exponent + 1 : exponent);
  }

  INGOT_ABI_TAG INGOT_INLINE explicit operator float() const {
    if (bits == 255) return detail::bit_cast<float>(detail::float_nan);
    if (bits == 0) return detail::bit_cast<float>(uint32_t(1) << (detail::float_mantissa_bits - 1));
    return detail::bit_cast<float>(uint32_t(bits) << detail::float_mantissa_bits);
  }

  INGOT_ABI_TAG static constexpr Float8E8M0 from_bits(uint8_t code) {
    Float8E8M0 result{};
    result.bits = code;
    return result;
  }
};

} // namespace shared_types
} // namespace ingot
