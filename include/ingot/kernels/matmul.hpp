// Matrix products.
#ifndef INGOT_KERNELS_MATMUL_HPP
#define INGOT_KERNELS_MATMUL_HPP

#include "ingot/kernels/dense/epilogue.hpp"
#include "ingot/kernels/dense/matmul_tuning.hpp"
#include "ingot/kernels/dense/tile.hpp"
#include "ingot/kernels/loops/batches.hpp"
#include "ingot/kernels/loops/direction.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// A right operand in panels: a [..., ceil(columns / 16), depth, 16] view whose last two axes have no gaps.
template <class Panels> struct Packed { Panels panels; };
template <class Panels> INGOT_INLINE constexpr Packed<Panels> packed(Panels panels) { return {panels}; }

namespace detail {

enum class RightLayout { row_major, panels };

/// One right-hand matrix. A row-major one is a set of panels too, but nothing may be read past its last column.
template <RightLayout Layout, class DepthStride, class PanelStride, class Weight = float> struct RightMatrix {
  static constexpr bool is_packed = Layout == RightLayout::panels;
  const Weight* data;
  DepthStride depth_stride;
  PanelStride panel_stride;

  template <class Tail> INGOT_INLINE static auto readable([[maybe_unused]] Tail tail) {
    if constexpr (is_packed) {
      return simd::Whole{};
    } else {
      return tail;
    }
  }
};

template <class B, class Shape> INGOT_INLINE auto right_matrix(const B& b, Index batch, const Shape& shape) {
  return RightMatrix<RightLayout::row_major, StrideOf<-2, B>, Fixed<panel_width>, typename B::Element>{
      b.data + batch_offset<B::rank - 2>(batch, shape, b), stride<-2>(b), {}};
}
template <class Panels, class Shape>
INGOT_INLINE auto right_matrix(const Packed<Panels>& b, Index batch, const Shape& shape) {
  return RightMatrix<RightLayout::panels, Fixed<panel_width>, StrideOf<-3, Panels>, typename Panels::Element>{
      b.panels.data + batch_offset<Panels::rank - 3>(batch, shape, b.panels), {}, stride<-3>(b.panels)};
}

/// Adds the product of the rows of `a` that start at `left` and the columns of `right` to a tile. With several Splits,
/// as many sums take turns, so that a small tile does not wait for each multiply-add.
template <int Splits, int Rows, int Vectors, class A, class Right, class Tail, class Ahead>
INGOT_INLINE void accumulate(Tile<Rows, Vectors>& tile, const A& a, const typename A::Element* left, const Right& right,
                             Tail tail, Ahead& ahead) {
  const auto step = [&](Tile<Rows, Vectors>& sums, Index k) INGOT_INLINE_LAMBDA {
    ahead.step();
    sums.add_products([&](int row) INGOT_INLINE_LAMBDA { return left[row * stride<-2>(a) + k * stride<-1>(a)]; },
                      right.data + k * right.depth_stride, right.panel_stride, Right::readable(tail));
  };
  const Index depth = extent<-1>(a);
  const Index split_depth = Splits > 1 ? depth - depth % Splits : 0;
  if constexpr (Splits > 1) {
    Tile<Rows, Vectors> others[Splits - 1];
    INGOT_UNROLL
    for (int split = 1; split < Splits; ++split) others[split - 1].clear();
    INGOT_NO_UNROLL
    for (Index k = 0; k < split_depth; k += Splits) {
      step(tile, k);
      INGOT_UNROLL
      for (int split = 1; split < Splits; ++split) step(others[split - 1], k + split);
    }
    INGOT_UNROLL
    for (int split = 1; split < Splits; ++split) tile.add(others[split - 1]);
  }
  INGOT_NO_UNROLL
  for (Index k = split_depth; k < depth; ++k) step(tile, k);
}

/// The same in a function of its own, which all layers of equal depth share.
template <int Splits, int Rows, int Vectors, class A, class Right, class Tail, class Ahead>
INGOT_NOINLINE void spill_products(A a, Right right, Tail tail, Ahead& shared_ahead, simd::Vec (*sums)[Vectors]) {
  Ahead ahead = shared_ahead;
  Tile<Rows, Vectors> tile;
  tile.clear();
  accumulate<Splits>(tile, a, a.data, right, tail, ahead);
  tile.spill(sums);
  shared_ahead = ahead;
}

/// A detour of the sums through memory saves much code, and costs no time under a deep product or before a costly
/// epilogue.
template <class Depth, class Epilogue, class Tuning = MatmulTuning> constexpr bool spills_sums(int tile_rows) {
  const bool is_deep = bound_of<Depth> > Tuning::spill_depth;
  return tile_rows > 1 && (is_costly<Epilogue> || (is_deep && !is_same<Epilogue, NoEpilogue>));
}

/// Calls store(sum, row, column, count) for a tile of the product plus the bias from `column` on.
template <int Splits, bool Spills, int Rows, int Vectors, class A, class Right, class Bias, class Tail, class Ahead,
          class Store>
INGOT_INLINE void multiply_tile(const A& a, const typename A::Element* left, const Right& right, const Bias& bias,
                                Index column, Tail tail, Ahead& ahead, Store store) {
  if constexpr (Spills) {
    simd::Vec sums[Rows][Vectors];
    spill_products<Splits, Rows, Vectors>(view(left, dims(1_c, extent<-1>(a)), dims(stride<-2>(a), stride<-1>(a))),
                                          right, Right::readable(tail), ahead, sums);
    finish_spilled<Vectors>(sums, Rows, tail,
                            [&](simd::Vec sum, Index down, Index across, auto count) INGOT_INLINE_LAMBDA {
                              if constexpr (!is_same<Bias, NoBias>) sum += load_bias(bias, column + across, count);
                              store(sum, down, across, count);
                            });
  } else {
    Tile<Rows, Vectors> tile;
    tile.start(bias, column, tail);
    accumulate<Splits>(tile, a, left, right, tail, ahead);
    tile.finish(tail, store);
  }
}

/// Every choice about one product that its types decide.
template <class Rows, class Depth, class Columns, class RightMatrices, class Tuning> struct ProductPlan {
  static constexpr Index likely_rows = is_fixed<Rows> ? bound_of<Rows> : smaller(bound_of<Rows>, Tuning::likely_rows);
  // The wait for weights shows only where each vector is a cache line of its own.
  static constexpr bool fetches_weights =
      simd::lanes == panel_width && bound_of<Depth> > Tuning::cached_depth&& likely_rows > Tuning::likely_rows;
  static constexpr TileShape tile = choose_tile(likely_rows, bound_of<Columns>, fetches_weights ? 1 : 0);
  static constexpr Index width = tile.vectors * simd::lanes;
  static constexpr Index weight_count = bounded_product<Depth, Columns>();

  // All tiles of a product split alike, so equal columns get equal sums.
  static constexpr int splits =
      simd::lanes == 1 || bound_of<Depth> < Tuning::least_split_depth
          ? 1
          : int(larger(smaller(Tuning::independent_sums / (Index{tile.rows} * tile.vectors), Tuning::most_splits), 1));

  // Few weights under many rows stay in cache, while rows and results stream through memory in order.
  static constexpr bool streams_rows =
      bounded_product<RightMatrices, Depth, Columns>() <= Tuning::cached_weights &&
      (weight_count <= Tuning::small_weights || bound_of<Rows> >= Tuning::least_streamed_rows);

  static constexpr int lines_ahead =
      simd::lanes == 1 || streams_rows || tile.rows <= 2 || weight_count < Tuning::least_prefetched_weights
          ? 0
          : int(ceil_div(ceil_div(width, panel_width),
                         ceil_div(smaller(likely_rows, Tuning::prefetch_rows), tile.rows)));

  /// The rows that pass under each block of columns in turn. Unless they stream, they are as many as the second cache
  /// holds, so that the weights are fetched seldom.
  static constexpr Index block_rows(Index rows, Index depth, Index columns) {
    if (streams_rows) return tile.rows;
    const Index row_floats = larger(depth + smaller(columns, Tuning::cached_columns), 1);
    Index blocks = ceil_div(rows, larger(Tuning::block_floats / row_floats, Tuning::least_block_rows));
    if (columns < Tuning::least_shared_strips * width && bound_of<RightMatrices> == 1)
      blocks = larger(blocks, smaller(rows / Tuning::shared_block_rows, Tuning::most_shared_blocks));
    return round_up(larger(ceil_div(rows, larger(blocks, 1)), 1), tile.rows);
  }
};

/// How many different matrices of weights a product passes through.
template <class B> struct WeightMatrices { using Count = Fixed<1>; };
template <class Panels> struct WeightMatrices<Packed<Panels>> {
  using Count = decltype(batch_count<Panels::rank - 3>(static_cast<const Panels*>(nullptr)->shape));
};

struct NoPrefetch {
  INGOT_INLINE void operator()(Index /*part*/, Index /*parts*/) const {}
};

/// matmul for floats, inlined into its caller. prefetch(part, parts) is called at even intervals. The `order` of the
/// blocks does not affect the results.
template <class Tuning = MatmulTuning, class Threads, class A, class B, class Bias, class Out, class Epilogue,
          class Prefetch = NoPrefetch>
INGOT_INLINE void multiply(const Threads& threads, A a, B b, Bias bias, Out out, Epilogue epilogue,
                           Prefetch prefetch = {}, Direction order = Direction::forward) {
  using Rows = ExtentOf<-2, Out>;
  using Depth = ExtentOf<-1, A>;
  using Columns = ExtentOf<-1, Out>;
  using Plan = ProductPlan<Rows, Depth, Columns, typename WeightMatrices<B>::Count, Tuning>;
  constexpr int batch_axes = Out::rank - 2;
  using Batches = decltype(batch_count<batch_axes>(out.shape));

  const auto block_rows = [=]() INGOT_INLINE_LAMBDA {
    return Plan::block_rows(extent<-2>(out), extent<-1>(a), extent<-1>(out));
  };
  const auto row_blocks = [=]() INGOT_INLINE_LAMBDA { return larger(ceil_div(extent<-2>(out), block_rows()), 1); };
  const auto column_blocks = [=]() INGOT_INLINE_LAMBDA { return larger(ceil_div(extent<-1>(out), Plan::width), 1); };
  if (element_count(out) == 0) return;

  constexpr Index work =
      bounded_product<Batches, Fixed<larger(bound_of<Rows>, Tuning::memory_bound_rows)>, Depth, Columns>();
  const Index blocks = batch_count<batch_axes>(out.shape) * row_blocks() * column_blocks();
  share_out<work>(threads, blocks, [=](Index turn) INGOT_INLINE_LAMBDA {
    prefetch(turn, blocks);
    const Index block = order == Direction::reverse ? blocks - 1 - turn : turn;
    const Index batch = batch_axes == 0 ? 0 : block / column_blocks() / row_blocks();
    const Index first_row = block / column_blocks() % row_blocks() * block_rows();
    const Index end_row = smaller(first_row + block_rows(), extent<-2>(out));
    const auto* left = a.data + batch_offset<batch_axes>(batch, out.shape, a);
    auto* results = out.data + batch_offset<batch_axes>(batch, out.shape, out);

    const auto multiply_strip = [&](Index column, auto vectors, auto tail) INGOT_INLINE_LAMBDA {
      constexpr int strip_vectors = int(decltype(vectors)::value);
      auto right = right_matrix(b, batch, out.shape);
      right.data += panel_offset(column, right.panel_stride);
      auto ahead = Lookahead<(decltype(right)::is_packed ? Plan::lines_ahead : 0)>::past(
          right.data, extent<-1>(a), larger(vectors * simd::lanes, panel_width), block_rows() / Plan::tile.rows);

      for_row_tiles<Plan::tile.rows, Rows>(first_row, end_row, [&](Index row, auto height) INGOT_INLINE_LAMBDA {
        auto* corner = results + row * stride<-2>(out) + column;
        const Index flat_row = batch * extent<-2>(out) + row;
        const auto store = [=](simd::Vec sum, Index down, Index across, auto count) INGOT_INLINE_LAMBDA {
          simd::store(corner + down * stride<-2>(out) + across, epilogue(sum, flat_row + down, column + across, count),
                      count);
        };
        multiply_tile<Plan::splits, spills_sums<Depth, Epilogue, Tuning>(Plan::tile.rows), int(decltype(height)::value),
                      strip_vectors>(a, left + row * stride<-2>(a), right, bias, column, tail, ahead, store);
      });
    };
    for_column_block<Plan::tile.vectors>(extent<-1>(out), block % column_blocks(), multiply_strip);
  });
}

/// Integers are summed without a sign, so that they wrap around instead of overflowing.
template <class T> using PlainSum = Conditional<is_same<T, double>, double, uint64_t>;

template <class A, class B, class Out> void multiply_plainly(A a, B b, Out out) {
  using T = typename Out::Element;
  constexpr int batch_axes = Out::rank - 2;
  for (Index batch = 0; batch < batch_count<batch_axes>(out.shape); ++batch) {
    const auto* left = a.data + batch_offset<batch_axes>(batch, out.shape, a);
    const auto* right = b.data + batch_offset<B::rank - 2>(batch, out.shape, b);
    T* results = out.data + batch_offset<batch_axes>(batch, out.shape, out);
    for (Index row = 0; row < extent<-2>(out); ++row) {
      for (Index column = 0; column < extent<-1>(out); ++column) {
        PlainSum<T> sum = 0;
        for (Index k = 0; k < extent<-1>(a); ++k) {
          sum += PlainSum<T>(left[row * stride<-2>(a) + k * stride<-1>(a)]) *
                 PlainSum<T>(right[k * stride<-2>(b) + column * stride<-1>(b)]);
        }
        results[row * stride<-2>(out) + column * stride<-1>(out)] = T(sum);
      }
    }
  }
}

} // namespace detail

/// out = epilogue(a b + bias), for a [..., rows, depth] and out [..., rows, columns] with the same leading axes.
///
/// `b` is a [depth, columns] view or Packed, with all of those leading axes or with none; a stride of 0 broadcasts. The
/// columns of `b` and `out` are adjacent, and all other strides are free. With floats in `a`, `b` may hold Float16,
/// BFloat16 or int8_t. With `a` in_pairs(), `b` is Packed and in pairs too. Either way `out` holds floats or BFloat16.
/// Other types take any strides, but no packing, bias or epilogue.
template <class Threads, class A, class B, class Bias, class Out, class Epilogue = NoEpilogue>
INGOT_NOINLINE void matmul([[maybe_unused]] const Threads& threads, A a, B b, [[maybe_unused]] Bias bias, Out out,
                           [[maybe_unused]] Epilogue epilogue = {}) {
  static_assert(A::rank == Out::rank && Out::rank >= 2, "a and out are matrices with the same leading axes");
  if constexpr (detail::is_summed_in_floats<typename A::Element>) {
    detail::multiply(threads, a, b, bias, out, epilogue);
  } else {
    static_assert(detail::is_same<Bias, NoBias> && detail::is_same<Epilogue, NoEpilogue>,
                  "only float products take a bias or an epilogue");
    detail::multiply_plainly(a, b, out);
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
