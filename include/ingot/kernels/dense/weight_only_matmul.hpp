// Products of floats with 4-bit or 8-bit weights, which stay that narrow in memory.
//
// A few rows widen the weights in registers. Many rows widen a strip of them into scratch memory, once for all rows,
// and then run the float kernel.
#ifndef INGOT_KERNELS_DENSE_WEIGHT_ONLY_MATMUL_HPP
#define INGOT_KERNELS_DENSE_WEIGHT_ONLY_MATMUL_HPP

#include "ingot/kernels/dense/block_strip.hpp"
#include "ingot/kernels/dense/widen.hpp"
#include "ingot/kernels/matmul.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// Each block is summed by itself and scaled once.
template <int Rows, int Vectors, class Weights, class Depth, class Stride>
INGOT_NOINLINE void weight_only_tile(const float* in, Depth depth, Stride row_stride,
                                     const BlockStrip<Vectors, Weights>& strip, simd::Vec (*totals)[Vectors]) {
  // A small tile would wait for each multiply-add.
  constexpr int turns = Rows * Vectors < 4 && simd::lanes > 1 ? 2 : 1;
  Tile<Rows, Vectors> total;
  total.clear();
  for (Index block = 0; block * Weights::block_size < depth; ++block) {
    Tile<Rows, Vectors> parts[turns];
    INGOT_UNROLL
    for (int turn = 0; turn < turns; ++turn) parts[turn].clear();
    const auto add_products = [&](Index k, int turn, int v, simd::Vec weight) INGOT_INLINE_LAMBDA {
      INGOT_UNROLL
      for (int r = 0; r < Rows; ++r) {
        simd::Vec& sum = parts[turn % turns].sums[r][v];
        sum = simd::fma(in[r * row_stride + k], weight, sum);
      }
    };
    Weights::for_each_centered(strip.vectors, depth, block, add_products);
    if constexpr (turns > 1) parts[0].add(parts[1]);
    INGOT_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const simd::Vec scale = strip.vectors[v].load_scale(block);
      INGOT_UNROLL
      for (int r = 0; r < Rows; ++r) total.sums[r][v] = simd::fma(parts[0].sums[r][v], scale, total.sums[r][v]);
    }
  }
  total.spill(totals);
}

template <int Rows, int Vectors, class Threads, class In, class Weights, class Out, class Epilogue>
INGOT_INLINE void widen_in_registers(const Threads& threads, const In& in, const Weights& weights, Index first,
                                     Index end, const Out& out, const Epilogue& epilogue) {
  const auto tile = [&](const auto& strip, Index row, auto* sums) INGOT_INLINE_LAMBDA {
    weight_only_tile<Rows>(in.data + row * stride<0>(in), extent<1>(in), stride<0>(in), strip, sums);
  };
  for_each_block_tile<Rows, Vectors>(threads, extent<1>(in), weights, first, end, out, epilogue, tile);
}

/// The sums of a few rows under one widened strip. All layers of equal depth share it.
template <int Rows, int Vectors, class Depth, class Stride>
INGOT_INLINE void widened_tile(const float* in, Depth depth, Stride row_stride, const float* panels, Index column,
                               simd::Vec (*sums)[Vectors]) {
  const auto panel_stride = depth * Fixed<panel_width>{};
  const RightMatrix<RightLayout::panels, Fixed<panel_width>, RemoveConst<decltype(panel_stride)>> right{
      panels + panel_offset(column, panel_stride), {}, panel_stride};
  Lookahead<0> nothing{};
  spill_products<1, Rows, Vectors>(view(in, dims(1_c, depth), dims(row_stride, 1_c)), right, simd::Whole{}, nothing,
                                   sums);
}

template <class In, class Weights, class Out, class Epilogue>
INGOT_NOINLINE void widen_in_scratch(const In& in, const Weights& weights, Index first_row, Index end_row, Index column,
                                     float* scratch, const Out& out, const Epilogue& epilogue) {
  constexpr int vectors = simd::lanes == panel_width ? int(widened_columns / panel_width) : simd::lanes == 1 ? 4 : 2;
  constexpr int height = most_tile_rows(vectors, 8);
  const auto depth = extent<1>(in);
  const Index columns = smaller(extent<1>(out) - column, widened_columns);
  const Index panels = ceil_div(columns, panel_width);
  widen_weights(weights.from_column(column, depth), view(scratch, dims(panels, depth, Fixed<panel_width>{})));
  // A tile reads past the last panel, where denormals would be slow.
  memset(scratch + panels * depth * panel_width, 0,
         size_t(widening_scratch(depth) - panels * depth * panel_width) * sizeof(float));
  for_row_tiles<height, Index>(first_row, end_row, [&](Index row, auto rows) INGOT_INLINE_LAMBDA {
    for (Index across = 0; across < columns; across += vectors * simd::lanes) {
      simd::Vec sums[rows.value][vectors];
      widened_tile<int(rows.value)>(in.data + row * stride<0>(in), depth, stride<0>(in), scratch, across, sums);
      store_strip<vectors>(sums, rows, row, column + across, out, epilogue);
    }
  });
}

/// The rows whose inputs stay in the second cache while all columns pass, and that yet pay for widening.
constexpr Index cached_rows(Index rows, Index depth) {
  constexpr Index least = 128;
  constexpr Index whole_tiles = 24;
  const Index blocks = ceil_div(rows, larger(MatmulTuning::block_floats / larger(depth, 1), least));
  return round_up(ceil_div(rows, blocks), whole_tiles);
}

} // namespace detail

/// out = epilogue(in weights), for [rows, depth] and [rows, columns] with adjacent columns.
///
/// Up to `Tasks` threads widen weights at once, each into widening_scratch() floats of `scratch`. With no tasks there
/// is no need for scratch, and many rows take longer.
template <int Tasks, class Threads, class In, class Weights, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void weight_only_matmul(const Threads& threads, In in, Weights weights, Out out,
                                       [[maybe_unused]] float* scratch, Epilogue epilogue = {}) {
  using namespace detail;
  using Rows = ExtentOf<0, Out>;
  const Index rows = extent<0>(out);
  if constexpr (Tasks > 0 && bound_of<Rows> >= least_widened_rows) {
    if (rows >= least_widened_rows) {
      const Index strips = ceil_div(extent<1>(out), widened_columns);
      const Index height = cached_rows(rows, extent<1>(in));
      const Index items = ceil_div(rows, height) * strips;
      const Index tasks = is_same<Threads, Serial> ? 1 : smaller(Tasks, items);
      return parallel_for(threads, tasks, [&](Index task) {
        for (Index item = items * task / tasks; item < items * (task + 1) / tasks; ++item) {
          const Index row = item / strips * height;
          widen_in_scratch(in, weights, row, smaller(row + height, rows), item % strips * widened_columns,
                           scratch + task * widening_scratch(extent<1>(in)), out, epilogue);
        }
      });
    }
  }
  Index tall_rows = 0;
  if constexpr (Tasks == 0 && bound_of<Rows> >= 4) {
    tall_rows = rows - rows % 4;
    widen_in_registers<4, 2>(threads, in, weights, 0, tall_rows, out, epilogue);
  }
  if constexpr (Tasks == 0 || !is_fixed<Rows> || bound_of<Rows> < least_widened_rows)
    widen_in_registers<1, panel_vectors>(threads, in, weights, tall_rows, rows, out, epilogue);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
