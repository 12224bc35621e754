// Ensembles of decision trees, walked without a branch that depends on the data.
//
// Each feature that the trees test becomes an unsigned key that sorts as the number does, with NaN below or above all
// numbers. So every test is `key > threshold`, and its outcome is added to the position of the left child. A leaf
// tests a key that is always zero and is its own left child, so that a fixed number of steps always ends on a leaf.
#ifndef INGOT_KERNELS_ML_FOREST_HPP
#define INGOT_KERNELS_ML_FOREST_HPP

#include "ingot/core/arithmetic.hpp"
#include "ingot/core/float_bits.hpp"
#include "ingot/core/float_types.hpp"
#include "ingot/core/parallel_for.hpp"
#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The most levels that swept_forest takes.
inline constexpr int deepest_sweep = 24;

enum class Aggregate : uint8_t { sum, min, max };

/// The constants of an ensemble whose features and scores are T.
///
/// Groups of `GroupSize` trees are walked together, to overlap their loads. A leaf has `LeafWidth` scores.
template <class T, Aggregate How, int GroupSize, Index LeafWidth, int ColumnBits> struct ForestFormat {
  using Score = T;
  using Key = detail::Conditional<sizeof(T) == 4, uint32_t, uint64_t>;
  static constexpr Aggregate aggregate = How;
  static constexpr int group_size = GroupSize;
  static constexpr Index leaf_width = LeafWidth;
  static constexpr int column_bits = ColumnBits;
};

namespace detail {

/// For any number but NaN. Both zeros have one key.
template <class Key, class T> INGOT_INLINE Key ordered_key(T x) {
  constexpr Key sign = Key(1) << (8 * sizeof(Key) - 1);
  const Key bits = bit_cast<Key>(x);
  const Key negative = Key(0) - (bits >> (8 * sizeof(Key) - 1));
  return (((bits & ~sign) ^ negative) - negative) ^ sign;
}

template <class Key, class T> INGOT_INLINE Key key_of(const T* row, uint32_t source) {
  const T x = row[source >> 1];
  const Key missing = Key(0) - Key(scalar::is_nan(x));
  return (ordered_key<Key>(x) & ~missing) | (missing & (Key(0) - (source & 1)));
}

template <class Key, class T, class Columns> INGOT_INLINE void make_keys(Key* keys, const T* row, Columns columns) {
  const auto count = extent<0>(columns);
  for (Index column = 0; column < count; ++column) keys[column] = key_of<Key>(row, columns.data[column]);
  keys[count] = 0;
}

template <Aggregate How, class T> INGOT_INLINE constexpr T no_score() {
  return How == Aggregate::sum ? T(0) : How == Aggregate::min ? scalar::highest<T>() : scalar::lowest<T>();
}

template <Aggregate How, class T> INGOT_INLINE T aggregate(T total, T score) {
  if constexpr (How == Aggregate::sum) {
    return total + score;
  } else if constexpr (How == Aggregate::min) {
    return score < total ? score : total;
  } else {
    return score > total ? score : total;
  }
}

/// Adds to `scores` the leaves that one row reaches from the roots at `first_root`.
template <class Format, class T, class Key>
INGOT_INLINE void walk_interleaved(T* INGOT_RESTRICT scores, const Key* keys, const Key* nodes, Index first_root,
                                   Index depth, [[maybe_unused]] const T* leaves) {
  constexpr Key column_mask = (Key(1) << Format::column_bits) - 1;
  size_t places[Format::group_size];
  INGOT_UNROLL
  for (int tree = 0; tree < Format::group_size; ++tree) places[tree] = size_t(first_root + tree);

  INGOT_NO_UNROLL
  for (Index step = 0; step < depth; ++step) {
    INGOT_UNROLL
    for (size_t& place : places) {
      const size_t link = nodes[2 * place + 1];
      place = (link >> Format::column_bits) + size_t(keys[link & column_mask] > nodes[2 * place]);
    }
    // Most paths through a very deep tree are short, which is worth one branch that is hard to predict.
    if (step >= 15 && step % 4 == 3) {
      bool arrived = true;
      INGOT_UNROLL
      for (const size_t place : places) arrived &= nodes[2 * place + 1] >> Format::column_bits == place;
      if (arrived) break;
    }
  }

  if constexpr (Format::leaf_width == 1) {
    T total = *scores;
    INGOT_UNROLL
    for (const size_t place : places) total = aggregate<Format::aggregate>(total, bit_cast<T>(nodes[2 * place]));
    *scores = total;
  } else {
    INGOT_UNROLL
    for (const size_t place : places) {
      const T* leaf = leaves + nodes[2 * place];
      for (Index i = 0; i < Format::leaf_width; ++i) scores[i] = aggregate<Format::aggregate>(scores[i], leaf[i]);
    }
  }
}

} // namespace detail

/// The scores [rows, targets] of the features `x` [rows, features]. A target that no leaf gives a score keeps the
/// identity of the aggregate.
///
/// - `columns` [columns]: twice the number of a feature, plus one if a NaN counts as high. The key after them is zero.
/// - `groups` [groups, 2]: the depth of `GroupSize` trees, and the first target of their leaves.
/// - `nodes` [nodes, 2]: a threshold, and (left child << ColumnBits) + column. The roots come first, group by group. In
///   place of a threshold, a leaf has the bits of its only score, or the position of its scores in `leaves`.
/// - `scratch`: room for columns + 1 keys for each row.
template <class Format, class Threads, class In, class Columns, class Groups, class Nodes, class Leaves, class Out>
INGOT_NOINLINE void forest(const Threads& threads, In x, Columns columns, Groups groups, Nodes nodes, Leaves leaves,
                           Out out, void* scratch) {
  using T = typename Format::Score;
  using Key = typename Format::Key;
  // A block of rows goes through one group at a time, while that group's nodes are in the cache.
  constexpr Index block = 64;
  const auto rows = extent<0>(x);
  const auto targets = extent<1>(out);
  const auto keys_per_row = extent<0>(columns) + Fixed<1>{};
  Key* const keys = static_cast<Key*>(scratch);

  detail::parallel_for(threads, detail::ceil_div(rows, block), [&](Index task) {
    const Index first = task * block;
    const Index last = detail::smaller(first + block, rows);
    for (Index row = first; row < last; ++row)
      detail::make_keys(keys + row * keys_per_row, x.data + row * extent<1>(x), columns);
    for (Index i = first * targets; i < last * targets; ++i) out.data[i] = detail::no_score<Format::aggregate, T>();

    for (Index group = 0; group < extent<0>(groups); ++group) {
      const auto depth = Index(groups.data[2 * group]);
      T* const scores = out.data + groups.data[2 * group + 1];
      for (Index row = first; row < last; ++row) {
        detail::walk_interleaved<Format>(scores + row * targets, keys + row * keys_per_row, nodes.data,
                                         group * Format::group_size, depth, leaves.data);
      }
    }
  });
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
