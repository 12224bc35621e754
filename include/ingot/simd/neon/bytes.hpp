// Bytes and halves with NEON. Include ingot/simd/bytes.hpp instead.
#ifndef INGOT_SIMD_NEON_BYTES_HPP
#define INGOT_SIMD_NEON_BYTES_HPP

#include "ingot/simd/integers.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

#if defined(__aarch64__)
#define INGOT_SIMD_HAS_LOOK_UP
INGOT_INLINE void look_up(uint8_t* to, const uint8_t* from, Index count, const uint8_t* table) {
  const uint8x16x4_t quarters[] = {vld1q_u8_x4(table), vld1q_u8_x4(table + 64), vld1q_u8_x4(table + 128),
                                   vld1q_u8_x4(table + 192)};
  Index i = 0;
  for (; i + 16 <= count; i += 16) {
    // An index outside a quarter leaves its byte as it was.
    const uint8x16_t indices = vld1q_u8(from + i);
    uint8x16_t found = vqtbl4q_u8(quarters[0], indices);
    found = vqtbx4q_u8(found, quarters[1], veorq_u8(indices, vdupq_n_u8(64)));
    found = vqtbx4q_u8(found, quarters[2], veorq_u8(indices, vdupq_n_u8(128)));
    vst1q_u8(to + i, vqtbx4q_u8(found, quarters[3], veorq_u8(indices, vdupq_n_u8(192))));
  }
  for (; i < count; ++i) to[i] = table[from[i]];
}
#endif

INGOT_INLINE Ints max_bytes(Ints a, Ints b) {
  return vreinterpretq_s32_s8(vmaxq_s8(vreinterpretq_s8_s32(a), vreinterpretq_s8_s32(b)));
}

INGOT_INLINE Ints load_halves(const int8_t* from, int32_t zero) {
  return vreinterpretq_s32_s16(vsubl_s8(vld1_s8(from), vdup_n_s8(int8_t(zero))));
}

INGOT_INLINE Ints add_halves_dot(Ints sums, Ints a, Ints b) {
  // In a tile, each operand is taken apart once for many products.
  return vmlal_s16(vmlal_s16(sums, vmovn_s32(a), vmovn_s32(b)), vshrn_n_s32(a, 16), vshrn_n_s32(b, 16));
}

/// The products are of signed bytes, so 8-bit weights move down by 128.
template <int Bits> struct BlockDot {
  using Weights = WeightQuads;
  static constexpr int32_t shift = Bits == 8 ? 128 : 0;
  static constexpr int tile_rows = registers / 8;

  INGOT_INLINE static Weights weights(Ints quads) {
    Weights shifted;
    shifted.bytes = veorq_s8(vreinterpretq_s8_s32(quads), vdupq_n_s8(int8_t(-shift)));
    return shifted;
  }
  INGOT_INLINE static InputQuad inputs(const int8_t* from) { return InputQuad(from); }
  INGOT_INLINE static Ints add(Ints sums, InputQuad x, Weights w) { return add_dot(sums, x, w); }
  INGOT_INLINE static Ints total(Ints sums) { return sums; }
};

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#endif
