// Operations for the vector units that have no instruction for them. Include ingot/simd/vec.hpp instead.
//
// They are templates so that they can stand before the functions of the unit that they call.
#ifndef INGOT_SIMD_EMULATION_HPP
#define INGOT_SIMD_EMULATION_HPP

#include "ingot/core/float_bits.hpp"
#include "ingot/core/float_types.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd::emulated {

template <class Floats> INGOT_INLINE Floats with_sign_of(Floats magnitude, Floats x) {
  return from_bits(to_bits(magnitude) | (to_bits(x) & INT32_MIN));
}

/// Floats from 2^23 on are whole numbers.
template <class Floats> INGOT_INLINE Floats round(Floats x) {
  return select(abs(x) < Floats(0x1p23F), with_sign_of(round_small(x), x), x);
}

template <class Floats> INGOT_INLINE Floats floor(Floats x) {
  const Floats nearest = emulated::round(x);
  return select(x < nearest, nearest - Floats(1.0F), nearest);
}

template <class Floats> INGOT_INLINE Floats ceil(Floats x) { return negate(emulated::floor(negate(x))); }
template <class Floats> INGOT_INLINE Floats trunc(Floats x) { return with_sign_of(emulated::floor(abs(x)), x); }

/// Takes float16 in the upper half of each lane. No step meets a denormal float, which would be slow, or count as zero.
template <class Ints> INGOT_INLINE auto decode_halves(Ints upper_halves) {
  const Ints magnitude = (upper_halves & INT32_MAX) >> 3;
  const auto if_normal = from_bits(magnitude + Ints(112 << 23));
  const auto if_denormal = from_bits(magnitude + Ints(113 << 23)) - 0x1p-14F;
  const Ints special = keep_where_greater(Ints(int32_t(detail::float_infinity)), magnitude, Ints((31 << 23) - 1));
  return from_bits(to_bits(at_most(if_normal, if_denormal)) | special | (upper_halves & INT32_MIN));
}

} // namespace simd::emulated

} // namespace INGOT_ABI
} // namespace ingot

#endif
