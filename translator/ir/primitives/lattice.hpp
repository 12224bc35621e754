#pragma once

#include "ir/graph.hpp"
#include "ir/primitives/view.hpp"

namespace ingot::translator {

/// Replaces an axis by several, which step through it from `start` on. Elements may repeat, as in sliding windows.
struct Lattice final : ViewPrimitive {
  int64_t axis = 0;
  int64_t start = 0;
  Ints counts;
  Ints steps;

  std::string_view name() const override { return "lattice"; }
  std::string attributes() const override;
  std::optional<Layout> apply(const Layout& operand) const override;
};

/// A gather as a view, if its indices are constants that form a lattice inside the axis; otherwise no value.
Value gather_as_lattice(Value x, Value indices, int64_t axis);

} // namespace ingot::translator
