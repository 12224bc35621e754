// What the DSP extension and Helium share. Include ingot/simd/micro.hpp instead.
#pragma once

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

namespace dsp {

// With -mno-unaligned-access, which is clang's default without an operating system, words are read only where they are
// aligned. Most are, and the others are put together from bytes.
#if defined(__ARM_FEATURE_UNALIGNED)
inline constexpr Index word_alignment = 1;
#else
inline constexpr Index word_alignment = 4;
#endif

} // namespace dsp

template <int Bits> INGOT_INLINE int32_t saturate(int32_t x) {
  __asm__("ssat %0, %1, %2" : "=r"(x) : "n"(Bits), "r"(x));
  return x;
}

INGOT_INLINE int32_t requantize(int32_t sum, int32_t multiplier, int32_t zero) {
  __asm__("smmlar %0, %0, %1, %2\n\tssat %0, #8, %0" : "+r"(sum) : "r"(multiplier), "r"(zero));
  return sum;
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#if defined(__ARM_FEATURE_MVE)
#include "ingot/simd/cortex_m/helium.hpp"
#else
#include "ingot/simd/cortex_m/dsp.hpp"
#endif

#include "ingot/simd/cortex_m/dsp_pairs.hpp"
#include "ingot/simd/cortex_m/dsp_quads.hpp"
