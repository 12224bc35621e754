// Small trees for many rows: each row takes a lane, and all of them visit every node with a mask of who belongs there.
#ifndef INGOT_KERNELS_ML_FOREST_SWEEP_HPP
#define INGOT_KERNELS_ML_FOREST_SWEEP_HPP

#include "ingot/kernels/ml/forest.hpp"
#include "ingot/simd/words.hpp"

namespace ingot {
inline namespace INGOT_ABI {

#if INGOT_LANES > 1
namespace detail {

/// The running scores of `Vectors` vectors of rows.
template <class Format, Index Vectors> struct ForestSweep {
  static constexpr Index rows = Vectors * simd::lanes;
  static constexpr Index width = Format::leaf_width;
  static constexpr uint32_t sign = 0x80000000U;

  simd::Vec totals[width][Vectors];

  template <class Body> INGOT_INLINE static void for_each_vector(Body body) {
    INGOT_UNROLL
    for (Index v = 0; v < Vectors; ++v) body(v);
  }

  /// As [columns, rows], and offset so that they compare as signed numbers.
  template <class Columns>
  INGOT_INLINE static void make_keys(int32_t* keys, const float* x, Index features, Index count, Columns columns) {
    for (Index column = 0; column < extent<0>(columns); ++column, keys += rows) {
      const uint32_t source = columns.data[column];
      for (Index row = 0; row < count; ++row) keys[row] = int32_t(key_of<uint32_t>(x + row * features, source) ^ sign);
      for (Index row = count; row < rows; ++row) keys[row] = 0;
    }
  }

  INGOT_INLINE void clear() {
    INGOT_UNROLL
    for (auto& total : totals) for_each_vector([&](Index v) INGOT_INLINE_LAMBDA { total[v] = simd::zero(); });
  }

  INGOT_INLINE void add_tree(const int32_t* keys, const uint32_t* nodes, size_t place, const float* leaves) {
    constexpr uint32_t column_mask = (1U << Format::column_bits) - 1;
    struct Postponed {
      simd::Words here[Vectors];
      size_t place;
    } postponed[deepest_sweep];
    Postponed* next = postponed;
    simd::Words here[Vectors];
    for_each_vector([&](Index v) INGOT_INLINE_LAMBDA { here[v] = simd::Words(-1); });

    while (true) {
      const uint32_t content = nodes[2 * place];
      const uint32_t link = nodes[2 * place + 1];
      if (link >> Format::column_bits != place) {
        const int32_t* column = keys + (link & column_mask) * rows;
        const simd::Words threshold(int32_t(content ^ sign));
        for_each_vector([&](Index v) INGOT_INLINE_LAMBDA {
          const simd::Words high =
              simd::keep_where_greater(here[v], simd::load_words(column + v * simd::lanes), threshold);
          next->here[v] = high;
          here[v] = here[v] ^ high;
        });
        place = link >> Format::column_bits;
        next++->place = place + 1;
        continue;
      }
      INGOT_UNROLL
      for (Index i = 0; i < width; ++i) {
        const float score = width == 1 ? bit_cast<float>(content) : leaves[content + i];
        for_each_vector([&](Index v) INGOT_INLINE_LAMBDA { totals[i][v] += simd::keep_where(here[v], score); });
      }
      if (next == postponed) return;
      place = (--next)->place;
      for_each_vector([&](Index v) INGOT_INLINE_LAMBDA { here[v] = next->here[v]; });
    }
  }

  INGOT_INLINE void store(float* out, Index targets, Index count) const {
    INGOT_UNROLL
    for (Index i = 0; i < width; ++i) {
      float scores[rows];
      for_each_vector([&](Index v) INGOT_INLINE_LAMBDA { simd::store(scores + v * simd::lanes, totals[i][v]); });
      for (Index row = 0; row < count; ++row) out[row * targets + i] = scores[row];
    }
  }
};

} // namespace detail
#endif

/// As `forest`, and with the same results, for sums of floats over trees of at most `deepest_sweep` levels. Wherever
/// `least_rows` or more rows fit into a few vectors, they are swept together. `scratch` is for a multiple of 64 rows.
template <class Format, class Threads, class In, class Columns, class Groups, class Nodes, class Leaves, class Out>
INGOT_NOINLINE void swept_forest(const Threads& threads, In x, Columns columns, Groups groups, Nodes nodes,
                                 Leaves leaves, Out out, [[maybe_unused]] Index least_rows, void* scratch) {
#if INGOT_LANES > 1
  constexpr Index needed = (bound_of<ExtentOf<0, In>> - 1) / simd::lanes + 1;
  using Sweep = detail::ForestSweep<Format, (needed > 2 ? 4 : needed > 1 ? 2 : 1)>;
  const Index rows = extent<0>(x);
  if (detail::smaller(rows, Sweep::rows) >= least_rows) {
    const auto features = extent<1>(x);
    const auto targets = extent<1>(out);
    return detail::parallel_for(threads, detail::ceil_div(rows, Sweep::rows), [&](Index task) {
      const Index first = task * Sweep::rows;
      const Index count = detail::smaller(Sweep::rows, rows - first);
      int32_t* const keys = static_cast<int32_t*>(scratch) + first * extent<0>(columns);
      float* const scores = out.data + first * targets;
      Sweep::make_keys(keys, x.data + first * features, features, count, columns);
      for (Index i = 0; i < count * targets; ++i) scores[i] = 0;

      for (Index group = 0; group < extent<0>(groups);) {
        const uint32_t target = groups.data[2 * group + 1];
        Sweep sweep;
        sweep.clear();
        Index tree = group * Format::group_size;
        while (group < extent<0>(groups) && groups.data[2 * group + 1] == target) ++group;
        for (; tree < group * Format::group_size; ++tree) sweep.add_tree(keys, nodes.data, size_t(tree), leaves.data);
        sweep.store(scores + target, targets, count);
      }
    });
  }
#endif
  forest<Format>(threads, x, columns, groups, nodes, leaves, out, scratch);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
