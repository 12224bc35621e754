// The inner loops of the compact int8 kernels, for Helium, for the Cortex-M4's dual multiply-add, and in plain C++.
//
// A patch is the inputs that one output pixel reads. Each variant has:
//   patch_grain                     patches are filled with zeros up to a multiple of this
//   spread_patch(line, n, p, i)     puts a patch where dot_patches() wants the i-th of four
//   dot_patches(p, n, w, sums)      adds the products of four patches with one filter, which it reads as far as them
//   dot_filters(x, n, w, sums)      adds the products of one vector with several filters that follow one another
//   copy_codes, fill_codes          memcpy and memset; those of a small C library move single bytes
//   ChannelSums<N>                  the sums of neighbouring channels of a depthwise convolution, for N of 4 and of
//                                   widest_channel_sums
#pragma once

#include <string.h>

#include "ingot/core/extent.hpp"

#if !defined(INGOT_SCALAR) && defined(__GNUC__) && defined(__thumb2__) && defined(__ARM_FEATURE_SIMD32) &&             \
    defined(__ARM_FEATURE_UNALIGNED) && !defined(__ARM_BIG_ENDIAN)
#define INGOT_DETAIL_ARM_DSP 1
#else
#define INGOT_DETAIL_ARM_DSP 0
#endif

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

inline constexpr int patch_count = 4;

template <Index Channels> struct ChannelSums;

/// sum * multiplier / 2^32, rounded with halves up, plus `zero`, and cut to the range of int8_t.
INGOT_INLINE int32_t requantize(int32_t sum, int32_t multiplier, int32_t zero) {
#if INGOT_DETAIL_ARM_DSP
  __asm__("smmlar %0, %0, %1, %2\n\tssat %0, #8, %0" : "+r"(sum) : "r"(multiplier), "r"(zero));
  return sum;
#else
  const int32_t code = int32_t((int64_t(sum) * multiplier + 0x80000000LL) >> 32) + zero;
  return code < -128 ? -128 : code > 127 ? 127 : code;
#endif
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#if INGOT_DETAIL_ARM_DSP && defined(__ARM_FEATURE_MVE)
#include "ingot/simd/compact_helium.hpp"
#elif INGOT_DETAIL_ARM_DSP
#include "ingot/simd/compact_dsp.hpp"
#else
#include "ingot/simd/compact_portable.hpp"
#endif
