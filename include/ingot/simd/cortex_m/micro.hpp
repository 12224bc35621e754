// What the DSP extension and Helium share. Include ingot/simd/micro.hpp instead.
#pragma once

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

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
#include "ingot/simd/cortex_m/dsp_pairs.hpp"
#endif
