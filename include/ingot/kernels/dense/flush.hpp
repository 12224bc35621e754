// Keeps a decaying state out of the denormal range, where many processors are slow, with no change of their mode.
#ifndef INGOT_KERNELS_DENSE_FLUSH_HPP
#define INGOT_KERNELS_DENSE_FLUSH_HPP

#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Well above the denormals, so that a product with a weight stays out of them too.
inline constexpr float smallest_state = 0x1p-100F;

/// Makes zeros of the elements whose magnitude is below `smallest_state`.
inline void flush_tiny(float* data, Index count) {
  simd::for_each_vector(count, [&](Index start, auto lanes) INGOT_INLINE_LAMBDA {
    const simd::Vec x = simd::load(data + start, lanes);
    simd::store(data + start, simd::select(simd::abs(x) < smallest_state, 0.0F, x), lanes);
  });
}

inline void flush_tiny(double* data, Index count) {
  for (Index i = 0; i < count; ++i) {
    if (data[i] < 0x1p-996 && data[i] > -0x1p-996) data[i] = 0;
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
