// The first half of dynamic quantisation.
#pragma once

#include "ingot/core/view.hpp"
#include "ingot/simd/memory.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The scale and the zero point under which uint8 codes just cover `count` floats, and zero.
INGOT_NOINLINE inline void dynamic_range(const float* values, Index count, float* scale, uint8_t* zero) {
  constexpr int chains = simd::lanes > 1 ? 4 : 1;
  simd::Vec lows[chains];
  simd::Vec highs[chains];
  for (int i = 0; i < chains; ++i) lows[i] = highs[i] = simd::zero();
  const auto take = [&](int chain, simd::Vec x) INGOT_INLINE_LAMBDA {
    lows[chain] = simd::at_most(lows[chain], x);
    highs[chain] = simd::at_least(highs[chain], x);
  };
  Index at = 0;
  for (; at + chains * simd::lanes <= count; at += chains * simd::lanes) {
    INGOT_UNROLL
    for (int i = 0; i < chains; ++i) take(i, simd::load(values + at + i * simd::lanes));
  }
  for (; at < count; at += simd::lanes) take(0, simd::load(values + at, detail::smaller(count - at, simd::lanes)));
  for (int i = 1; i < chains; ++i) {
    take(0, lows[i]);
    take(0, highs[i]);
  }

  const float below_zero = simd::max_lanes(-lows[0]);
  const float range = simd::max_lanes(highs[0]) + below_zero;
  *scale = range == 0 ? 1.0F : range / 255;
  *zero = scalar::to_integer<uint8_t>(simd::first(simd::round(simd::clamp(below_zero / *scale, 0.0F, 255.0F))));
}

} // namespace INGOT_ABI
} // namespace ingot
