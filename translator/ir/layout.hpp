// Where a tensor's elements lie in a buffer.
#pragma once

#include "ir/type.hpp"

namespace ingot::translator {

/// Strides and the offset count elements.
struct Layout {
  Shape shape;
  Shape strides;
  Dim offset;

  static Layout dense(const Shape& shape);

  /// Row-major without gaps, at any offset.
  bool is_dense() const;
  /// Whether neighbours along the last axis are neighbours in memory.
  bool has_unit_inner_stride() const;

  /// The same elements in row-major order under another shape, if strides can express that.
  std::optional<Layout> reshaped(const Shape& to) const;
  Layout transposed(const Ints& order) const;
  Layout sliced(int64_t axis, const Dim& start, const Dim& size, const Dim& step = 1) const;
  /// Broadcast to a shape of the same rank.
  Layout expanded(const Shape& to) const;

  /// The same elements at the same positions. The stride of an axis of one element does not count.
  bool operator==(const Layout& other) const;
};

} // namespace ingot::translator
