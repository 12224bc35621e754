// Products of floats with 4-bit or 8-bit weights, which stay that narrow in memory and are widened in registers.
#pragma once

#include "ingot/core/executor.hpp"
#include "ingot/kernels/dense/epilogue.hpp"
#include "ingot/kernels/dense/panel.hpp"
#include "ingot/kernels/integer/requantize.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// A weight is (value - zero) * scale. `Block` neighbours along the depth share their scale and zero.
template <int Bits, Index Block> struct BlockQuantized {
  static_assert(Bits == 8 || (Bits == 4 && Block % 2 == 0), "a byte holds weights of one block");
  /// [panels, depth * Bits / 8, 16]. The low half of a byte comes first.
  const uint8_t* values;
  const float* scales;  ///< [panels, blocks, 16]
  const uint8_t* zeros; ///< The same.
};

namespace detail {

/// Rows x Vectors results, from `row` and `column` on.
template <int Rows, int Vectors, int Bits, Index Block, class In, class Out, class Epilogue>
INGOT_NOINLINE void weight_only_tile(In in, BlockQuantized<Bits, Block> weights, Out out, Epilogue epilogue, Index row,
                                     Index column) {
  constexpr Index per_byte = 8 / Bits;
  const Index depth = extent<1>(in);
  const Index columns = extent<1>(out);
  // A vector past the last panel repeats the first, and is not stored.
  const auto place = [&](int v, Index panel_rows) INGOT_INLINE_LAMBDA {
    const Index first = column + v * simd::lanes < columns ? column + v * simd::lanes : column;
    return first / panel_width * panel_rows * panel_width + first % panel_width;
  };
  const float* inputs = in.data + row * stride<0>(in);
  simd::Vec sums[Rows][Vectors];
  const uint8_t* values[Vectors];
  INGOT_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    values[v] = weights.values + place(v, ceil_div(depth, per_byte));
    INGOT_UNROLL
    for (int r = 0; r < Rows; ++r) sums[r][v] = simd::zero();
  }

  for (Index start = 0; start < depth; start += Block) {
    simd::Vec scales[Vectors];
    simd::Vec offsets[Vectors];
    INGOT_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Index entry = place(v, ceil_div(depth, Block)) + start / Block * panel_width;
      scales[v] = simd::load(weights.scales + entry);
      offsets[v] = -simd::to_floats(simd::widen(weights.zeros + entry)) * scales[v];
    }
    const auto add_products = [&](Index k, int v, simd::Ints quantized) INGOT_INLINE_LAMBDA {
      const simd::Vec weight = simd::fma(simd::to_floats(quantized), scales[v], offsets[v]);
      INGOT_UNROLL
      for (int r = 0; r < Rows; ++r) sums[r][v] = simd::fma(inputs[r * stride<0>(in) + k], weight, sums[r][v]);
    };
    const Index end = smaller(start + Block, depth);
    INGOT_NO_UNROLL
    for (Index k = start; k < end; k += per_byte) {
      INGOT_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const simd::Ints bytes = simd::widen(values[v] + size_t(k) / per_byte * panel_width);
        add_products(k, v, Bits == 4 ? bytes & simd::Ints(15) : bytes);
        if (Bits == 4 && (depth % 2 == 0 || k + 1 < end)) add_products(k + 1, v, simd::shift_right(bytes, 4));
      }
    }
  }

  simd::Vec results[Rows * Vectors];
  INGOT_UNROLL
  for (int i = 0; i < Rows * Vectors; ++i) results[i] = sums[i / Vectors][i % Vectors];
  for (Index v = 0, first = column; v < Vectors && first < columns; ++v, first += simd::lanes) {
    with_lanes(columns - first, [&](auto count) INGOT_INLINE_LAMBDA {
      for (Index r = 0; r < Rows; ++r) {
        simd::store(out.data + (row + r) * stride<0>(out) + first,
                    epilogue(results[r * Vectors + v], row + r, first, count), count);
      }
    });
  }
}

} // namespace detail

/// out = epilogue(in weights), for [rows, depth] and [rows, columns] with adjacent columns.
template <class Threads, class In, class Weights, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void weight_only_matmul(const Threads& threads, In in, Weights weights, Out out,
                                       Epilogue epilogue = {}) {
  constexpr int tall = simd::registers >= 32 && simd::lanes > 1 ? 8 : 4;
  constexpr Index width = 4 * simd::lanes;
  detail::parallel_for(threads, detail::ceil_div(extent<1>(out), width), [&](Index strip) {
    const Index column = strip * width;
    Index row = 0;
    if constexpr (bound_of<ExtentOf<0, Out>> >= tall) {
      for (; row + tall <= extent<0>(out); row += tall) {
        for (Index half = column; half < detail::smaller(column + width, extent<1>(out)); half += width / 2) {
          detail::weight_only_tile<tall, 2>(in, weights, out, epilogue, row, half);
        }
      }
    }
    for (; row < extent<0>(out); ++row) detail::weight_only_tile<1, 4>(in, weights, out, epilogue, row, column);
  });
}

} // namespace INGOT_ABI
} // namespace ingot
