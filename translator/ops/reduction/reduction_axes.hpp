// What reductions, softmax and the normalisations share. A line is the elements that differ only along some axes.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// Element i of line n lies at starts[n] + offsets[i]. Both are in row-major order.
struct LineIndex {
  Ints starts;
  Ints offsets;

  LineIndex(const Ints& sizes, const Ints& axes);
};

/// Where `axes` land when a tensor is transposed by `order`, sorted.
Ints permuted_axes(const Ints& axes, const Ints& order);

/// Whether a kernel that runs vectors along the innermost axis reads or writes this layout at full speed.
bool suits_vectors(const Layout& layout);

} // namespace ingot::translator
