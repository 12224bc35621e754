// Bytes and halves in one lane. Include ingot/simd/bytes.hpp instead.
#pragma once

#include "ingot/simd/integers.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

INGOT_INLINE void look_up(uint8_t* to, const uint8_t* from, Index count, const uint8_t* table) {
  for (Index i = 0; i < count; ++i) to[i] = table[from[i]];
}

INGOT_INLINE Ints load_halves(const int8_t* from, int32_t zero) {
  return ((from[0] - zero) & 0xFFFF) | native::shift_left(from[1] - zero, 16);
}

INGOT_INLINE Ints add_halves_dot(Ints sums, Ints a, Ints b) {
  return sums + int16_t(a) * int16_t(b) + (a >> 16) * (b >> 16);
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot
