// Tensors whose shapes vary, kept in rows of a fixed size. All views are dense.
#pragma once

#include <string.h>

#include "ingot/core/status.hpp"
#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

template <class T> INGOT_INLINE void move_elements(T* to, const T* from, Index count) {
  if (count > 0 && to != from) memmove(static_cast<void*>(to), from, size_t(count) * sizeof(T));
}

template <class T> INGOT_INLINE void clear_elements(T* to, Index count) {
  if (count > 0) memset(static_cast<void*>(to), 0, size_t(count) * sizeof(T));
}

} // namespace detail

/// Puts `row`, filled up with zeros, before row `position` of the `length` that are in use. `out` may be `table`.
template <class Table, class Row, class Out>
void insert_row(Table table, Row row, Out out, Index position, Index length) {
  const Index width = extent<1>(out);
  const Index count = element_count(row);
  detail::move_elements(out.data, table.data, element_count(out));
  auto* const gap = out.data + position * width;
  detail::move_elements(gap + width, gap, (length - position) * width);
  detail::move_elements(gap, row.data, count);
  detail::clear_elements(gap + count, width - count);
}

/// Drops row `position` of the `length` that are in use. `out` may be `table`.
template <class Table, class Out> void erase_row(Table table, Out out, Index position, Index length) {
  const Index width = extent<1>(out);
  detail::move_elements(out.data, table.data, element_count(out));
  auto* const gap = out.data + position * width;
  detail::move_elements(gap, gap + width, (length - position - 1) * width);
}

/// The extents that all rows of `shapes` agree on, and their sum along `axis` unless that is -1. Zeros for no rows.
template <class Shapes, class Out> Status joined_extents(Shapes shapes, Out out, Index axis) {
  const Index rank = extent<1>(shapes);
  detail::clear_elements(out.data, rank);
  for (Index row = 0; row < extent<0>(shapes); ++row) {
    for (Index i = 0; i < rank; ++i) {
      const int64_t size = shapes.data[row * rank + i];
      if (size < 0 || (i != axis && row > 0 && size != out.data[i])) return Status::shape_mismatch;
      out.data[i] = i == axis ? out.data[i] + size : size;
    }
  }
  return Status::ok;
}

/// Concatenates the tensors in `table` into `out`, which is [outer, the sum of `extents`, inner], along its middle
/// axis.
template <class Table, class Extents, class Out> void join_rows(Table table, Extents extents, Out out) {
  const Index inner = extent<2>(out);
  auto* to = out.data;
  for (Index outer = 0; outer < extent<0>(out); ++outer) {
    for (Index row = 0; row < extent<0>(table); ++row) {
      const Index count = Index(extents.data[row]) * inner;
      detail::move_elements(to, table.data + row * extent<1>(table) + outer * count, count);
      to += count;
    }
  }
}

} // namespace INGOT_ABI
} // namespace ingot
