// Bytes and halves with Helium. Include ingot/simd/bytes.hpp instead.
#pragma once

#include "ingot/simd/integers.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

#define INGOT_SIMD_HAS_LOOK_UP
INGOT_INLINE void look_up(uint8_t* to, const uint8_t* from, Index count, const uint8_t* table) {
  Index i = 0;
  for (; i + 16 <= count; i += 16) vst1q_u8(to + i, vldrbq_gather_offset_u8(table, vld1q_u8(from + i)));
  for (; i < count; ++i) to[i] = table[from[i]];
}

INGOT_INLINE Ints max_bytes(Ints a, Ints b) {
  return vreinterpretq_s32_s8(vmaxq_s8(vreinterpretq_s8_s32(a), vreinterpretq_s8_s32(b)));
}

INGOT_INLINE Ints load_halves(const int8_t* from, int32_t zero) {
  return vreinterpretq_s32_s16(vsubq_n_s16(vldrbq_s16(from), int16_t(zero)));
}

INGOT_INLINE Ints add_halves_dot(Ints sums, Ints a, Ints b) {
  const int16x8_t left = vreinterpretq_s16_s32(a), right = vreinterpretq_s16_s32(b);
  return sums + Ints(vmullbq_int_s16(left, right)) + Ints(vmulltq_int_s16(left, right));
}

template <int Bits> struct BlockDot {
  using Weights = Ints;
  static constexpr int32_t shift = 0;
  static constexpr int tile_rows = 2;

  INGOT_INLINE static Ints weights(Ints quads) { return quads; }
  INGOT_INLINE static const int8_t* inputs(const int8_t* from) { return from; }
  INGOT_INLINE static Ints add(Ints sums, const int8_t* x, Ints w) {
    INGOT_UNROLL
    for (int i = 0; i < 4; ++i) sums = vmlaq_n_s32(sums, (w >> (8 * i)) & 0xFF, x[i]);
    return sums;
  }
  INGOT_INLINE static Ints total(Ints sums) { return sums; }
};

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot
