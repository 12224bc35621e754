// Bytes and halves in one lane. Include ingot/simd/bytes.hpp instead.
#pragma once

#include "ingot/simd/integers.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

INGOT_INLINE Ints load_halves(const int8_t* from, int32_t zero) {
  return ((from[0] - zero) & 0xFFFF) | native::shift_left(from[1] - zero, 16);
}

INGOT_INLINE Ints add_halves_dot(Ints sums, Ints a, Ints b) {
  return sums + int16_t(a) * int16_t(b) + (a >> 16) * (b >> 16);
}

template <int Bits> struct BlockDot {
  using Weights = Ints;
  static constexpr int32_t shift = 0;
  static constexpr int tile_rows = 2;

  INGOT_INLINE static Ints weights(Ints quads) { return quads; }
  INGOT_INLINE static const int8_t* inputs(const int8_t* from) { return from; }
  INGOT_INLINE static Ints add(Ints sums, const int8_t* x, Ints w) {
    INGOT_UNROLL
    for (int i = 0; i < 4; ++i) sums += x[i] * ((w >> (8 * i)) & 0xFF);
    return sums;
  }
  INGOT_INLINE static Ints total(Ints sums) { return sums; }
};

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot
