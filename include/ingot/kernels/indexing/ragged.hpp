// Ragged sequences: tensors whose shapes vary, each in a slot of a [slots, most elements] table. All views are dense.
#ifndef INGOT_KERNELS_INDEXING_RAGGED_HPP
#define INGOT_KERNELS_INDEXING_RAGGED_HPP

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

/// Puts `tensor`, filled up with zeros, before slot `position` of the `length` that are in use. `out` may be `table`.
template <class Table, class Tensor, class Out>
void sequence_insert(Table table, Tensor tensor, Out out, Index position, Index length) {
  const Index width = extent<1>(out);
  const Index count = element_count(tensor);
  detail::move_elements(out.data, table.data, element_count(out));
  auto* const gap = out.data + position * width;
  detail::move_elements(gap + width, gap, (length - position) * width);
  detail::move_elements(gap, tensor.data, count);
  detail::clear_elements(gap + count, width - count);
}

/// Drops slot `position` of the `length` that are in use. `out` may be `table`.
template <class Table, class Out> void sequence_erase(Table table, Out out, Index position, Index length) {
  const Index width = extent<1>(out);
  detail::move_elements(out.data, table.data, element_count(out));
  auto* const gap = out.data + position * width;
  detail::move_elements(gap, gap + width, (length - position - 1) * width);
}

/// The extents that all `shapes` [slots, rank] agree on, and their sum along `axis` unless that is -1. Zeros for no
/// slots.
template <class Shapes, class Out> Status joined_extents(Shapes shapes, Out out, Index axis) {
  const Index rank = extent<1>(shapes);
  detail::clear_elements(out.data, rank);
  for (Index slot = 0; slot < extent<0>(shapes); ++slot) {
    for (Index i = 0; i < rank; ++i) {
      const int64_t size = shapes.data[slot * rank + i];
      if (size < 0 || (i != axis && slot > 0 && size != out.data[i])) return Status::shape_mismatch;
      out.data[i] = i == axis ? out.data[i] + size : size;
    }
  }
  return Status::ok;
}

/// Concatenates the tensors in `table` into `out`, which is [outer, the sum of `extents`, inner], along its middle
/// axis.
template <class Table, class Extents, class Out> void concat_from_sequence(Table table, Extents extents, Out out) {
  const Index inner = extent<2>(out);
  auto* to = out.data;
  for (Index outer = 0; outer < extent<0>(out); ++outer) {
    for (Index slot = 0; slot < extent<0>(table); ++slot) {
      const Index count = Index(extents.data[slot]) * inner;
      detail::move_elements(to, table.data + slot * extent<1>(table) + outer * count, count);
      to += count;
    }
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
