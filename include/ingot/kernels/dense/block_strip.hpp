// What the products with block-quantised weights share: strips of columns, and the tiles down them.
#ifndef INGOT_KERNELS_DENSE_BLOCK_STRIP_HPP
#define INGOT_KERNELS_DENSE_BLOCK_STRIP_HPP

#include "ingot/kernels/dense/block_quantized.hpp"
#include "ingot/kernels/dense/epilogue.hpp"
#include "ingot/kernels/dense/matmul_tuning.hpp"
#include "ingot/kernels/dense/tiling.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The vectors of a strip that stays within one panel, and so reads memory in order.
inline constexpr int panel_vectors = int(smaller(panel_width / simd::lanes, 4));

/// The weights of `Vectors` vectors of columns. A vector past the last column repeats the first.
template <int Vectors, class Weights> struct BlockStrip {
  Weights vectors[Vectors];

  INGOT_INLINE BlockStrip(const Weights& weights, Index column, Index depth, Index columns) {
    INGOT_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Index first = column + v * simd::lanes;
      vectors[v] = weights.from_column(Vectors <= panel_vectors || first < columns ? first : column, depth);
    }
  }
};

/// Stores `rows` rows of sums, from `row` and `column` on, through the epilogue.
template <int Vectors, class Out, class Epilogue>
INGOT_NOINLINE void store_strip(const simd::Vec (*sums)[Vectors], Index rows, Index row, Index column, const Out& out,
                                const Epilogue& epilogue) {
  const auto store = [&](int v, Index first, auto count) INGOT_INLINE_LAMBDA {
    INGOT_NO_UNROLL
    for (Index r = 0; r < rows; ++r) {
      simd::store(out.data + (row + r) * stride<0>(out) + first, epilogue(sums[r][v], row + r, first, count), count);
    }
  };
  constexpr bool are_all_whole = is_fixed<ExtentOf<1, Out>> && bound_of<ExtentOf<1, Out>> % simd::lanes == 0;
  const Index vectors = smaller(Vectors, ceil_div(extent<1>(out) - column, simd::lanes));
  INGOT_NO_UNROLL
  for (int v = 0; v < vectors; ++v) {
    const Index first = column + v * simd::lanes;
    if (are_all_whole || first + simd::lanes <= extent<1>(out)) {
      store(v, first, simd::Whole{});
    } else if constexpr (!are_all_whole) {
      store(v, first, extent<1>(out) - first);
    }
  }
}

/// Computes the rows [first, end) in tiles of Rows x Vectors, which cover them. tile(strip, row, sums) fills one.
template <int Rows, int Vectors, class Threads, class Depth, class Weights, class Out, class Epilogue, class Tile>
INGOT_INLINE void for_each_block_tile(const Threads& threads, Depth depth, const Weights& weights, Index first,
                                      Index end, const Out& out, const Epilogue& epilogue, Tile tile) {
  constexpr Index width = Vectors * simd::lanes;
  using Height = Fixed<larger(bound_of<ExtentOf<0, Out>>, MatmulTuning::memory_bound_rows)>;
  constexpr Index work = Rows == 1 ? bounded_product<Fixed<MatmulTuning::memory_bound_rows>, Depth, ExtentOf<1, Out>>()
                                   : bounded_product<Height, Depth, ExtentOf<1, Out>>();
  if (first == end) return;
  share_out<work>(threads, ceil_div(extent<1>(out), width), [&](Index number) INGOT_INLINE_LAMBDA {
    const BlockStrip<Vectors, Weights> strip(weights, number * width, depth, extent<1>(out));
    for (Index row = first; row < end; row += Rows) {
      simd::Vec sums[Rows][Vectors];
      tile(strip, row, sums);
      store_strip<Vectors>(sums, smaller(end - row, Rows), row, number * width, out, epilogue);
    }
  });
}

} // namespace detail

} // namespace INGOT_ABI
} // namespace ingot

#endif
