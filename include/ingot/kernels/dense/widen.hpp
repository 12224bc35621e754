// Turns narrow weights into floats for one layer, which then reads each of them many times.
#pragma once

#include "ingot/core/view.hpp"
#include "ingot/kernels/dense/weight_only_matmul.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// For two dense vectors.
template <class T, class Shape, class Out> INGOT_NOINLINE void widen_weights(View<T, Shape> narrow, Out out) {
  simd::for_each_vector(extent<0>(out), [&](Index start, auto count) INGOT_INLINE_LAMBDA {
    simd::store(out.data + start, simd::load(narrow.data + start, count), count);
  });
}

/// `out` is a dense [panels, depth, 16].
template <int Bits, Index Block, class Out>
INGOT_NOINLINE void widen_weights(BlockQuantized<Bits, Block> narrow, Out out) {
  constexpr Index per_byte = 8 / Bits;
  const Index depth = extent<1>(out);
  const Index blocks = detail::ceil_div(depth, Block);
  for (Index block = 0; block < extent<0>(out) * blocks; ++block) {
    const Index panel = block / blocks;
    const Index start = block % blocks * Block;
    const Index end = detail::smaller(start + Block, depth);
    for (Index column = 0; column < panel_width; column += simd::lanes) {
      const simd::Vec scale = simd::load(narrow.scales + block * panel_width + column);
      const simd::Ints zero = simd::widen(narrow.zeros + block * panel_width + column);
      const uint8_t* values = narrow.values + panel * detail::ceil_div(depth, per_byte) * panel_width + column;
      const auto store = [&](Index k, simd::Ints value) INGOT_INLINE_LAMBDA {
        simd::store(out.data + (panel * depth + k) * panel_width + column, simd::to_floats(value - zero) * scale);
      };
      for (Index k = start; k < end; k += per_byte) {
        const simd::Ints bytes = simd::widen(values + size_t(k) / per_byte * panel_width);
        store(k, Bits == 4 ? bytes & simd::Ints(15) : bytes);
        if (Bits == 4 && k + 1 < end) store(k + 1, simd::shift_right(bytes, 4));
      }
    }
  }
}

} // namespace INGOT_ABI
} // namespace ingot
