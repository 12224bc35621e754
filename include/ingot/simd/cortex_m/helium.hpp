// Helium, the vector extension of the Cortex-M55 and M85. Include ingot/simd/micro.hpp instead.
#pragma once

#include <arm_mve.h>

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

inline constexpr Index patch_alignment = 16;

// GCC 12 makes no tail-predicated loops of intrinsics.

INGOT_INLINE void copy_int8(int8_t* to, const int8_t* from, Index count) {
  __asm__ volatile("wlstp.8 lr, %[count], 2f\n"
                   "1:\n\t"
                   "vldrb.8 q0, [%[from]], #16\n\t"
                   "vstrb.8 q0, [%[to]], #16\n\t"
                   "letp lr, 1b\n"
                   "2:"
                   : [to] "+r"(to), [from] "+r"(from)
                   : [count] "r"(count)
                   : "q0", "lr", "memory");
}

INGOT_INLINE void fill_int8(int8_t* to, int32_t value, Index count) {
  __asm__ volatile("vdup.8 q0, %[value]\n\t"
                   "wlstp.8 lr, %[count], 2f\n"
                   "1:\n\t"
                   "vstrb.8 q0, [%[to]], #16\n\t"
                   "letp lr, 1b\n"
                   "2:"
                   : [to] "+&r"(to)
                   : [value] "r"(value), [count] "r"(count)
                   : "q0", "lr", "memory");
}

inline constexpr Index packed_bytes = patch_count;

INGOT_INLINE void pack_patch(const int8_t* patch, Index depth, int8_t* patches, Index which) {
  patches += 16 * which;
  __asm__ volatile("dls lr, %[steps]\n"
                   "1:\n\t"
                   "vldrb.8 q0, [%[patch]], #16\n\t"
                   "vstrb.8 q0, [%[patches]], #64\n\t"
                   "le lr, 1b"
                   : [patch] "+r"(patch), [patches] "+r"(patches)
                   : [steps] "r"(size_t(depth) / 16)
                   : "q0", "lr", "memory");
}

INGOT_INLINE void dot_patches(const int8_t* patches, Index depth, const int8_t* filter, int32_t (&sums)[patch_count]) {
  __asm__ volatile("dls lr, %[steps]\n"
                   "1:\n\t"
                   "vldrb.8 q0, [%[filter]], #16\n\t"
                   "vldrb.8 q1, [%[patches]], #16\n\t"
                   "vmladava.s8 %[a], q0, q1\n\t"
                   "vldrb.8 q2, [%[patches]], #16\n\t"
                   "vmladava.s8 %[b], q0, q2\n\t"
                   "vldrb.8 q1, [%[patches]], #16\n\t"
                   "vmladava.s8 %[c], q0, q1\n\t"
                   "vldrb.8 q2, [%[patches]], #16\n\t"
                   "vmladava.s8 %[d], q0, q2\n\t"
                   "le lr, 1b"
                   : [a] "+Te"(sums[0]), [b] "+Te"(sums[1]), [c] "+Te"(sums[2]), [d] "+Te"(sums[3]),
                     [patches] "+r"(patches), [filter] "+r"(filter)
                   : [steps] "r"(size_t(depth) / 16)
                   : "q0", "q1", "q2", "lr", "memory");
}

template <int Count, class Depth>
INGOT_INLINE void dot_filters(const int8_t* x, Depth depth, const int8_t* filters, int32_t (&sums)[Count]) {
  const auto add_vector = [&](int8x16_t inputs, Index k) INGOT_INLINE_LAMBDA {
    INGOT_UNROLL
    for (int i = 0; i < Count; ++i) sums[i] = vmladavaq_s8(sums[i], inputs, vldrbq_s8(filters + i * depth + k));
  };
  for (const int8_t* end = x + depth / 32 * 32; x != end; x += 32, filters += 32) {
    add_vector(vldrbq_s8(x), 0);
    add_vector(vldrbq_s8(x + 16), 16);
  }
  for (Index k = 0; k < depth % 32; k += 16) add_vector(vldrbq_z_s8(x + k, vctp8q(uint32_t(depth % 32 - k))), k);
}

inline constexpr Index word_alignment = 1;
inline constexpr Index widest_channel_sums = 8;

template <> struct ChannelSums<4> {
  int32x4_t sums;

  INGOT_INLINE explicit ChannelSums(const int32_t* biases) : sums(vldrwq_s32(biases)) {}

  INGOT_INLINE void add(const int8_t* x, int32_t zero, const int8_t* weights) {
    sums = vaddq_s32(sums, vmulq_s32(vsubq_n_s32(vldrbq_s32(x), zero), vldrbq_s32(weights)));
  }

  INGOT_INLINE void store(int8_t* to, const int32_t* multipliers, int32_t zero) const {
    const int32x4_t values = vaddq_n_s32(vrmulhq_s32(sums, vldrwq_s32(multipliers)), zero);
    vstrbq_s32(to, vminq_s32(vmaxq_s32(values, vdupq_n_s32(-128)), vdupq_n_s32(127)));
  }
};

template <> struct ChannelSums<8> {
  int32x4_t even, odd;

  INGOT_INLINE explicit ChannelSums(const int32_t* biases) : even(every_other(biases)), odd(every_other(biases + 1)) {}

  INGOT_INLINE void add(const int8_t* x, int32_t zero, const int8_t* weights) {
    const int16x8_t inputs = vsubq_n_s16(vldrbq_s16(x), int16_t(zero));
    const int16x8_t factors = vldrbq_s16(weights);
    even = vaddq_s32(even, vmullbq_int_s16(inputs, factors));
    odd = vaddq_s32(odd, vmulltq_int_s16(inputs, factors));
    // Otherwise GCC starts the loads of all taps first, and spills them.
    __asm__ volatile("" : "+w"(even), "+w"(odd) : : "memory");
  }

  INGOT_INLINE void store(int8_t* to, const int32_t* multipliers, int32_t zero) const {
    const int32x4_t low = vaddq_n_s32(vrmulhq_s32(even, every_other(multipliers)), zero);
    const int32x4_t high = vaddq_n_s32(vrmulhq_s32(odd, every_other(multipliers + 1)), zero);
    const int16x8_t halves = vqmovntq_s32(vqmovnbq_s32(vreinterpretq_s16_s32(low), low), high);
    vstrbq_s16(to, vreinterpretq_s16_s8(vqmovnbq_s16(vreinterpretq_s8_s16(halves), halves)));
  }

private:
  INGOT_INLINE static int32x4_t every_other(const int32_t* from) {
    return vldrwq_gather_shifted_offset_s32(from, vidupq_n_u32(0, 2));
  }
};

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot
