// Finding the elements that are set, or distinct. Each kernel reports how many there are, fills as much of its
// output as it finds or as there is room for, and zeroes the rest.
#ifndef INGOT_KERNELS_INDEXING_NONZERO_HPP
#define INGOT_KERNELS_INDEXING_NONZERO_HPP

#include "ingot/kernels/indexing/ranking.hpp"
#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The positions of the true elements of a dense vector.
template <class Mask, class Out, class Count> INGOT_NOINLINE void nonzero(Mask mask, Out positions, Count count) {
  const Index room = extent<0>(positions);
  Index found = 0;
  for (Index i = 0; i < extent<0>(mask); ++i) {
    // Writing always, and moving on only for a true element, leaves no branch that the data decides.
    if (found < room) positions.data[found] = i;
    found += Index(mask.data[i]);
  }
  for (Index i = found; i < room; ++i) positions.data[i] = 0;
  *count.data = found;
}

namespace detail {

/// Negative, zero or positive, as the first element or row comes before the second, with it or after it.
template <class T> INGOT_INLINE int compare_rows(const T* a, const T* b, Index width) {
  for (Index i = 0; i < width; ++i) {
    if constexpr (sizeof(T) > sizeof(uint64_t)) {
      if (const int order = strncmp(a[i].text, b[i].text, sizeof a[i].text); order != 0) return order;
    } else {
      if (order_key(a[i]) != order_key(b[i])) return order_key(a[i]) < order_key(b[i]) ? -1 : 1;
    }
  }
  return 0;
}

} // namespace detail

enum class GroupOrder { ascending, first_seen };

/// Groups the equal rows of a dense matrix of numbers or strings; NaN equals NaN. It gives each group's first row, each
/// row's group, and each group's size; all three have room for every row.
template <class Rows, class Vector, class Count>
INGOT_NOINLINE void unique(Rows rows, Vector firsts, Vector groups, Vector sizes, Count count, GroupOrder group_order) {
  const Index total = extent<0>(rows);
  const Index width = extent<1>(rows);
  const auto compare = [&](int64_t a, int64_t b) {
    return detail::compare_rows(rows.data + a * width, rows.data + b * width, width);
  };
  int64_t* order = sizes.data;
  for (Index i = 0; i < total; ++i) order[i] = i;
  detail::Heap heap(order, total, [&](int64_t a, int64_t b) {
    const int sign = compare(a, b);
    return sign > 0 || (sign == 0 && a > b);
  });
  while (heap.size > 1) heap.pop();

  // At first a group is known by its first row.
  for (Index i = 0; i < total; ++i) {
    const bool repeats = i > 0 && compare(order[i - 1], order[i]) == 0;
    groups.data[order[i]] = repeats ? groups.data[order[i - 1]] : order[i];
  }
  Index found = 0;
  for (Index i = 0; i < total; ++i) {
    const int64_t row = group_order == GroupOrder::ascending ? order[i] : i;
    if (groups.data[row] == row) firsts.data[found++] = row;
  }
  int64_t* number_of = sizes.data;
  for (Index group = 0; group < found; ++group) number_of[firsts.data[group]] = group;
  for (Index i = 0; i < total; ++i) groups.data[i] = number_of[groups.data[i]];

  for (Index i = 0; i < total; ++i) sizes.data[i] = 0;
  for (Index i = 0; i < total; ++i) ++sizes.data[groups.data[i]];
  for (Index i = found; i < total; ++i) firsts.data[i] = 0;
  *count.data = found;
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
