// Turns narrow weights into floats for one layer, which then reads each of them many times.
#ifndef INGOT_KERNELS_DENSE_WIDEN_HPP
#define INGOT_KERNELS_DENSE_WIDEN_HPP

#include "ingot/kernels/dense/block_quantized.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// For two dense vectors.
template <class T, class Shape, class Out> INGOT_NOINLINE void widen_weights(View<T, Shape> narrow, Out out) {
  simd::for_each_vector(extent<0>(out), [&](Index start, auto count) INGOT_INLINE_LAMBDA {
    simd::store(out.data + start, simd::load(narrow.data + start, count), count);
  });
}

/// `out` is a dense [panels, depth, 16].
template <int Bits, Index Block, class Scale, class Zeros, class Out>
INGOT_NOINLINE void widen_weights(BlockQuantized<Bits, Block, Scale, Zeros> narrow, Out out) {
  using Weights = decltype(narrow);
  const auto depth = extent<1>(out);
  for (Index column = 0; column < extent<0>(out) * panel_width; column += simd::lanes) {
    const Weights vector[] = {narrow.from_column(column, depth)};
    float* wide = out.data + column / panel_width * depth * panel_width + column % panel_width;
    for (Index block = 0; block * Block < depth; ++block) {
      const simd::Vec scale = vector[0].load_scale(block);
      Weights::for_each_centered(vector, depth, block, [&](Index k, int, int, simd::Vec value) INGOT_INLINE_LAMBDA {
        simd::store(wide + k * panel_width, value * scale);
      });
    }
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
