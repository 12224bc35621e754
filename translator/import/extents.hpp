// Extents of a node's outputs that only the data can tell.
#pragma once

#include "import/call.hpp"

namespace ingot::translator {

/// An axis of one of the node's outputs.
struct OutputAxis {
  size_t output;
  int64_t axis;
};

/// The most elements that the axis may have. `derived` is a bound that follows from the operands' shapes. Without any
/// bound, the error names the flags that give one; `operand` is the input that decides the extent.
int64_t extent_bound(const Call& c, OutputAxis where, std::optional<int64_t> derived, size_t operand);

/// The whole number in `size` as the extent of the axis: what is known of it now, or else a new size with that bound.
Dim output_extent(const Call& c, Value size, OutputAxis where, std::optional<int64_t> derived, size_t operand);

} // namespace ingot::translator
