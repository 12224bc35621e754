// Matrix products of two int8 tensors that are both computed at run time, as in attention.
//
// Either operand may use its whole range and have any zero point. So both are widened to 16 bits, less their zero
// points, and the sums need no correction.
#ifndef INGOT_KERNELS_INTEGER_BATCH_MATMUL_HPP
#define INGOT_KERNELS_INTEGER_BATCH_MATMUL_HPP

#include "ingot/kernels/integer/batch_matmul_layout.hpp"
#include "ingot/kernels/integer/requantize.hpp"
#include "ingot/kernels/loops/batches.hpp"
#include "ingot/kernels/loops/cursor.hpp"
#include "ingot/simd/bytes.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Each result is the sum of (left - its zero) * (right - its zero), times `factor`.
struct BatchProduct {
  int32_t left_zero;
  int32_t right_zero;
  float factor;
  OutputQuantization quantization{0}; ///< For int8 results.
};

namespace detail {

inline constexpr int pair_tile_rows = simd::lanes == 1 ? 2 : simd::registers >= 32 ? 8 : 4;
inline constexpr Index pair_tile_columns = 2 * simd::lanes;
static_assert(pair_tile_rows <= most_pair_rows && pair_tile_columns <= most_pair_columns);

/// One product of a batch. A pair is two neighbours along the depth, as the halves of an int32.
struct PairGeometry {
  Index rows, depth, columns;
  Index left_stride, right_depth_stride, right_column_stride, out_stride;

  /// In whole vectors.
  constexpr Index padded_pairs() const { return round_up(ceil_div(depth, 2), simd::lanes); }
};

/// Packs up to `lanes` columns, as [pairs, pair_tile_columns], from a matrix whose columns are adjacent.
INGOT_INLINE void pack_pairs_across(const PairGeometry& geometry, const int8_t* from, Index columns, int32_t zero,
                                    int32_t* to) {
  with_lanes(columns, [&](auto count) INGOT_INLINE_LAMBDA {
    const auto row = [&](Index k) INGOT_INLINE_LAMBDA {
      return simd::load_int8(from + k * geometry.right_depth_stride, count) - simd::Ints(zero);
    };
    for (Index k = 0; k < geometry.depth; k += 2, to += pair_tile_columns)
      simd::store_ints(to, simd::join_halves(row(k), k + 1 < geometry.depth ? row(k + 1) : simd::Ints(0)));
  });
}

/// The same from a matrix that is adjacent along its depth.
INGOT_INLINE void pack_pairs_along(const PairGeometry& geometry, const int8_t* from, Index columns, int32_t zero,
                                   int32_t* to) {
  for (Index k = 0; k < geometry.depth; k += 2 * simd::lanes) {
    simd::Ints square[simd::lanes];
    for (Index i = 0; i < simd::lanes; ++i) {
      square[i] = i < columns ? simd::load_halves(from + i * geometry.right_column_stride + k, zero, geometry.depth - k)
                              : simd::Ints(0);
    }
    simd::transpose(square);
    for (Index i = 0; i < simd::lanes; ++i) simd::store_ints(to + (k / 2 + i) * pair_tile_columns, square[i]);
  }
}

/// As [panels, padded pairs, pair_tile_columns].
INGOT_NOINLINE inline void pack_right_pairs(const PairGeometry geometry, const int8_t* right, int32_t zero,
                                            int32_t* packed) {
  for (Index column = 0; column < round_up(geometry.columns, pair_tile_columns); column += simd::lanes) {
    int32_t* to = packed + (column - column % pair_tile_columns) * geometry.padded_pairs() + column % pair_tile_columns;
    if (column >= geometry.columns) {
      for (Index k = 0; k < geometry.depth; k += 2) simd::store_ints(to + k / 2 * pair_tile_columns, simd::Ints(0));
    } else if (geometry.right_depth_stride == 1) {
      pack_pairs_along(geometry, right + column * geometry.right_column_stride, geometry.columns - column, zero, to);
    } else {
      pack_pairs_across(geometry, right + column, geometry.columns - column, zero, to);
    }
  }
}

/// `left` is [Rows, stride] pairs, and `results` [Rows, 2] vectors.
template <int Rows>
INGOT_INLINE void multiply_pairs(const int32_t* left, Index stride, const int32_t* panel, Index pairs,
                                 simd::Ints (&results)[Rows][2]) {
  simd::Ints sums[Rows][2];
  INGOT_UNROLL
  for (int row = 0; row < Rows; ++row) sums[row][0] = sums[row][1] = simd::Ints(0);
  INGOT_NO_UNROLL
  for (const int32_t* end = left + pairs; left != end; ++left, panel += pair_tile_columns) {
    const simd::Ints low = simd::load_ints(panel);
    const simd::Ints high = simd::load_ints(panel + simd::lanes);
    INGOT_UNROLL
    for (int row = 0; row < Rows; ++row) {
      int32_t pair;
      memcpy(&pair, left + row * stride, sizeof pair);
      sums[row][0] = simd::add_halves_dot(sums[row][0], simd::Ints(pair), low);
      sums[row][1] = simd::add_halves_dot(sums[row][1], simd::Ints(pair), high);
    }
  }
  INGOT_UNROLL
  for (int row = 0; row < Rows; ++row) {
    results[row][0] = sums[row][0];
    results[row][1] = sums[row][1];
  }
}

/// All columns of the first `rows` rows, of which there are at most Rows.
template <int Rows, class T>
INGOT_NOINLINE void multiply_pair_rows(const PairGeometry geometry, const int8_t* left, Index rows,
                                       const int32_t* packed_right, int32_t* packed_left, T* out,
                                       const BatchProduct product) {
  const Index stride = geometry.padded_pairs();
  for (Index row = 0; row < Rows; ++row) {
    const int8_t* from = left + smaller(row, rows - 1) * geometry.left_stride;
    for (Index k = 0; k < geometry.depth; k += 2 * simd::lanes) {
      simd::store_ints(packed_left + row * stride + k / 2,
                       simd::load_halves(from + k, product.left_zero, geometry.depth - k));
    }
  }
  for (Index first = 0; first < geometry.columns; first += pair_tile_columns) {
    simd::Ints sums[Rows][2];
    multiply_pairs(packed_left, stride, packed_right + first * stride, ceil_div(geometry.depth, 2), sums);
    for (Index v = 0, column = first; v < 2 && column < geometry.columns; ++v, column += simd::lanes) {
      with_lanes(geometry.columns - column, [&](auto count) INGOT_INLINE_LAMBDA {
        for (Index row = 0; row < rows; ++row) {
          const simd::Vec results = simd::to_floats(sums[row][v]) * product.factor;
          if constexpr (is_same<T, float>) {
            simd::store(out + row * geometry.out_stride + column, results, count);
          } else {
            simd::store_int8(out + row * geometry.out_stride + column, product.quantization.quantize(results), count);
          }
        }
      });
    }
  }
}

/// The rows from `first` up to `end` of one product.
template <class T>
INGOT_NOINLINE void multiply_pair_matrices(const PairGeometry& geometry, const int8_t* left, const int8_t* right,
                                           T* out, Index first, Index end, const BatchProduct& product, void* scratch) {
  auto* packed_left = static_cast<int32_t*>(scratch);
  int32_t* packed_right = packed_left + pair_tile_rows * geometry.padded_pairs();
  pack_right_pairs(geometry, right, product.right_zero, packed_right);
  for (Index row = first; row < end; row += pair_tile_rows) {
    const auto multiply = end - row > 1 ? multiply_pair_rows<pair_tile_rows, T> : multiply_pair_rows<1, T>;
    multiply(geometry, left + row * geometry.left_stride, smaller(end - row, pair_tile_rows), packed_right, packed_left,
             out + row * geometry.out_stride, product);
  }
}

} // namespace detail

/// [..., rows, depth] times [..., depth, columns], with the same leading axes and a depth of at most 32,768, to int8 or
/// float. The last axis of `left` and `out` has stride 1, and so has one of the last two of `right`. Up to `tasks`
/// threads work at once, and `scratch` has detail::batch_matmul_task_bytes for each.
template <class Threads, class Left, class Right, class Out>
INGOT_NOINLINE void integer_batch_matmul(const Threads& threads, Left left, Right right, Out out,
                                         const BatchProduct& product, Index tasks, void* scratch) {
  if (element_count(out) == 0) return;
  const detail::PairGeometry geometry{extent<-2>(out),   extent<-1>(left),  extent<-1>(out), stride<-2>(left),
                                      stride<-2>(right), stride<-1>(right), stride<-2>(out)};
  const Index all_rows = element_count(out) / geometry.columns;
  const Index share = detail::is_same<Threads, Serial>
                          ? all_rows
                          : detail::round_up(detail::ceil_div(all_rows, tasks), detail::pair_tile_rows);
  detail::parallel_for(threads, detail::ceil_div(all_rows, share), [&](Index task) {
    void* own = at<char>(scratch, size_t(task * detail::batch_matmul_task_bytes(geometry.depth, geometry.columns)));
    const Index end = detail::smaller(all_rows, (task + 1) * share);
    for (Index matrix = task * share / geometry.rows; matrix * geometry.rows < end; ++matrix) {
      const Index start = matrix * geometry.rows;
      const auto in = [&](const auto& of) {
        return of.data + detail::batch_offset<Out::rank - 2>(matrix, out.shape, of);
      };
      detail::multiply_pair_matrices(geometry, in(left), in(right), in(out), detail::larger(task * share - start, 0),
                                     detail::smaller(end - start, geometry.rows), product, own);
    }
  });
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
