// Loads and stores with a stride.
#pragma once

#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

/// Loads `count` elements that lie `stride` apart. Fixed strides of 0 and 1 cost one instruction.
template <class T, class Stride, class Count> INGOT_INLINE Vec load_strided(const T* from, Stride stride, Count count) {
  if constexpr (is_fixed_at<Stride, 0>) {
    return float(*from);
  } else if constexpr (is_fixed_at<Stride, 1>) {
    return load(from, count);
  } else {
    if (stride == 1) return load(from, count);
    float values[lanes] = {};
    for (Index i = 0; i < count; ++i) values[i] = float(from[i * stride]);
    return load(values);
  }
}

template <class T, class Stride, class Count>
INGOT_INLINE void store_strided(T* to, Stride stride, Vec x, Count count) {
  if constexpr (is_fixed_at<Stride, 1>) {
    store(to, x, count);
  } else {
    if (stride == 1) return store(to, x, count);
    T values[lanes];
    store(values, x);
    for (Index i = 0; i < count; ++i) to[i * stride] = values[i];
  }
}

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot
