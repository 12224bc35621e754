// Looks up embeddings in the packed weights of a product, so that a table which is tied to them is stored once.
#ifndef INGOT_KERNELS_INDEXING_GATHER_COLUMNS_HPP
#define INGOT_KERNELS_INDEXING_GATHER_COLUMNS_HPP

#include "ingot/kernels/dense/block_quantized.hpp"
#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// `panels` is a dense [panels, depth, 16] of floats, Float16 or BFloat16.
template <class T, class Shape>
INGOT_INLINE void read_column(View<T, Shape> panels, Index column, Index depth, float* to) {
  const T* from = panels.data + column / panel_width * depth * panel_width + column % panel_width;
  for (Index k = 0; k < depth; ++k) to[k] = float(from[k * panel_width]);
}

template <int Bits, Index Block, class Scale, class Zeros>
INGOT_INLINE void read_column(BlockQuantized<Bits, Block, Scale, Zeros> matrix, Index column, Index depth, float* to) {
  using Weights = decltype(matrix);
  const Weights own = matrix.from_column(column, depth);
  for (Index block = 0; block * Block < depth; ++block) {
    const auto scale = float(own.scales[block * panel_width]);
    int zero = 1 << (Bits - 1);
    if constexpr (!Weights::is_symmetric) zero = own.zeros[block * panel_width];
    for (Index i = 0; i < smaller(Block, depth - block * Block); ++i) {
      const Index bit = i % Weights::per_word * Bits;
      const int byte = own.values[(block * Weights::words + i / Weights::per_word) * Weights::word_stride + bit / 8];
      to[block * Block + i] = float(((byte >> bit % 8) & ((1 << Bits) - 1)) - zero) * scale;
    }
  }
}

} // namespace detail

/// out[m, k] = weights[k, indices[m]], for a matrix of `columns` columns. A negative index counts from the end.
template <class Weights, class Indices, class Out>
INGOT_NOINLINE Status gather_columns(Weights weights, Index columns, Indices indices, Out out) {
  if (!detail::all_inside(indices.data, extent<0>(indices), columns)) return Status::index_out_of_range;
  for (Index m = 0; m < extent<0>(indices); ++m) {
    detail::read_column(weights, detail::position_of(indices.data[m], columns), extent<1>(out),
                        out.data + m * stride<0>(out));
  }
  return Status::ok;
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
