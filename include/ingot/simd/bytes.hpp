// Vectors of Ints whose lanes each hold four bytes, or two 16-bit halves.
//
// The bytes.hpp of each target has:
//   max_bytes(a, b)                   of signed bytes; only where there is more than one lane
//   load_halves(p, zero)              2 * lanes bytes less `zero`, widened to 16 bits
//   add_halves_dot(sums, a, b)        adds the products of both halves of each lane
//   BlockDot<Bits>                    an exact sum of up to 8 products of quads: unsigned weights of 4 or 8 bits, less
//                                     `shift`, times inputs from -127 to 127. `tile_rows` rows of two fit in registers.
#ifndef INGOT_SIMD_BYTES_HPP
#define INGOT_SIMD_BYTES_HPP

#include "ingot/simd/integers.hpp"

#include INGOT_SIMD_BYTES

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

#if !defined(INGOT_SIMD_HAS_LOOK_UP)
/// `to` may be `from`.
INGOT_INLINE void look_up(uint8_t* to, const uint8_t* from, Index count, const uint8_t* table) {
  for (Index i = 0; i < count; ++i) to[i] = table[from[i]];
}
#endif

/// The halves from `count` on are 0.
INGOT_INLINE Ints load_halves(const int8_t* from, int32_t zero, Index count) {
  if (count >= 2 * lanes) return load_halves(from, zero);
  int8_t padded[2 * lanes];
  memset(padded, zero, sizeof padded);
  memcpy(padded, from, size_t(count));
  return load_halves(padded, zero);
}

/// Puts the low half of each lane of `first` and of `second` into one lane.
INGOT_INLINE Ints join_halves(Ints first, Ints second) {
  return (first & Ints(0xFFFF)) | native::shift_left(second, 16);
}

INGOT_INLINE int32_t sum_lanes(Ints x) {
  int32_t values[lanes];
  store_ints(values, x);
  int32_t sum = 0;
  for (const int32_t value : values) sum += value;
  return sum;
}

/// Transposes a square of lanes x lanes integers.
INGOT_INLINE void transpose([[maybe_unused]] Ints (&rows)[lanes]) {
#if INGOT_LANES > 1
  Vec bits[lanes];
  INGOT_UNROLL
  for (Index i = 0; i < lanes; ++i) bits[i] = native::from_bits(rows[i]);
  transpose(bits);
  INGOT_UNROLL
  for (Index i = 0; i < lanes; ++i) rows[i] = native::to_bits(bits[i].raw);
#endif
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#endif
