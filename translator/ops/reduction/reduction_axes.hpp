// What reductions, softmax and the normalisations share.
// A slice is the elements that differ only along the reduction axes.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// Element i of slice n lies at starts[n] + offsets[i]. Both are in row-major order.
struct ReductionSlices {
  Ints starts;
  Ints offsets;

  ReductionSlices(const Ints& sizes, const Ints& axes);
};

/// Where `axes` land when a tensor is transposed by `order`, sorted.
Ints permuted_axes(const Ints& axes, const Ints& order);

/// Whether a kernel that runs vectors along the innermost axis reads or writes this layout at full speed.
bool suits_vectors(const Layout& layout);

} // namespace ingot::translator
