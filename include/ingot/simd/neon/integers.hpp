// The integer instructions of NEON. Include ingot/simd/integers.hpp instead.
#ifndef INGOT_SIMD_NEON_INTEGERS_HPP
#define INGOT_SIMD_NEON_INTEGERS_HPP

#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

template <class T> INGOT_INLINE Ints widen(const T* from) {
  int64_t word = 0;
  memcpy(&word, from, 4 * sizeof(T));
  if constexpr (sizeof(T) == 2) return vmovl_s16(vcreate_s16(uint64_t(word)));
  if constexpr (detail::is_same<T, int8_t>) return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(uint64_t(word)))));
  if constexpr (detail::is_same<T, uint8_t>) {
    return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(uint64_t(word))))));
  }
}

INGOT_INLINE void store_int8(int8_t* to, Ints x, Whole = {}) {
  const int16x4_t halves = vmovn_s32(x);
  const int8x8_t bytes = vmovn_s16(vcombine_s16(halves, halves));
  memcpy(to, &bytes, 4);
}

inline constexpr int dot_tile_rows = registers == 32 ? 4 : 3;

using InputByte = int8_t;

INGOT_INLINE Ints add_product(Ints sums, Ints x, Ints w) { return vmlaq_s32(sums, x, w); }

struct InputQuad {
  int8x16_t bytes;
  INGOT_INLINE explicit InputQuad(const int8_t* from) {
    int32_t quad;
    memcpy(&quad, from, sizeof quad);
    bytes = vreinterpretq_s8_s32(vdupq_n_s32(quad));
  }
};
struct WeightQuads {
  int8x16_t bytes;
  WeightQuads() = default;
  INGOT_INLINE explicit WeightQuads(const int8_t* from) : bytes(vld1q_s8(from)) {}
};
INGOT_INLINE Ints add_dot(Ints sums, InputQuad x, WeightQuads w) {
#if defined(__ARM_FEATURE_DOTPROD)
  return vdotq_s32(sums, x.bytes, w.bytes);
#elif defined(INGOT_BUILD)
  // Compilers and assemblers refuse sdot unless their flags allow it, so this encodes it from its registers' numbers.
  __asm__(".ifndef .Lingot_v0\n"
          ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
          ".set .Lingot_v\\n, \\n\n.endr\n.endif\n"
          ".inst 0x4E809400 + .Lingot_%0 + 32 * .Lingot_%1 + 65536 * .Lingot_%2"
          : "+w"(sums.data)
          : "w"(x.bytes), "w"(w.bytes));
  return sums;
#else
  const int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(x.bytes), vget_low_s8(w.bytes)));
  const int32x4_t high = vpaddlq_s16(vmull_s8(vget_high_s8(x.bytes), vget_high_s8(w.bytes)));
#if defined(__aarch64__)
  return vaddq_s32(sums, vpaddq_s32(low, high));
#else
  const auto pair_sums = [](int32x4_t of)
                             INGOT_INLINE_LAMBDA { return vpadd_s32(vget_low_s32(of), vget_high_s32(of)); };
  return vaddq_s32(sums, vcombine_s32(pair_sums(low), pair_sums(high)));
#endif
#endif
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#endif
