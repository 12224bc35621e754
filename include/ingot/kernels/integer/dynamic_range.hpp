// The first half of dynamic quantisation.
#ifndef INGOT_KERNELS_INTEGER_DYNAMIC_RANGE_HPP
#define INGOT_KERNELS_INTEGER_DYNAMIC_RANGE_HPP

#include "ingot/core/view.hpp"
#include "ingot/simd/memory.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The scale and the zero point under which uint8 values just cover `count` floats, and zero.
INGOT_NOINLINE inline void dynamic_range(const float* values, Index count, float* scale, uint8_t* zero) {
  struct Range {
    simd::Vec low;
    simd::Vec high;

    INGOT_INLINE Range() : low(simd::zero()), high(simd::zero()) {}
    INGOT_INLINE void take(simd::Vec least, simd::Vec most) {
      low = simd::at_most(low, least);
      high = simd::at_least(high, most);
    }
    INGOT_INLINE void take(simd::Vec x) { take(x, x); }
  };
  constexpr int chains = simd::lanes > 1 ? 4 : 1;
  Range all;
  Index at = 0;
  if (count >= chains * simd::lanes) {
    Range parts[chains];
    for (; at + chains * simd::lanes <= count; at += chains * simd::lanes) {
      INGOT_UNROLL
      for (int i = 0; i < chains; ++i) parts[i].take(simd::load(values + at + i * simd::lanes));
    }
    INGOT_UNROLL
    for (int i = 0; i < chains; ++i) all.take(parts[i].low, parts[i].high);
  }
  simd::for_each_vector(count - at,
                        [&](Index i, auto lanes) INGOT_INLINE_LAMBDA { all.take(simd::load(values + at + i, lanes)); });

  const auto larger = [](simd::Vec a, simd::Vec b) INGOT_INLINE_LAMBDA { return simd::at_least(a, b); };
  const float below_zero = simd::fold_lanes(-all.low, larger);
  const float range = simd::fold_lanes(all.high, larger) + below_zero;
  *scale = range == 0 ? 1.0F : range / 255;
  *zero = scalar::to_integer<uint8_t>(simd::first(simd::round(simd::clamp(below_zero / *scale, 0.0F, 255.0F))));
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
