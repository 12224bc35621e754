#pragma once

#include "ir/graph.hpp"
#include "ops/indexing/view.hpp"

namespace ingot::translator {

/// Replaces an axis by several, which step through it from `start` on. Elements may repeat, as in sliding windows.
struct StridedView final : ViewPrimitive {
  int64_t axis = 0;
  int64_t start = 0;
  Ints counts;
  Ints steps;

  std::string_view name() const override { return "strided_view"; }
  std::string attributes() const override;
  std::optional<Layout> apply(const Layout& operand) const override;
};

/// A gather as a view, if its indices are constants that step evenly inside the axis; otherwise no value.
Value gather_as_view(Value x, Value indices, int64_t axis);

} // namespace ingot::translator
