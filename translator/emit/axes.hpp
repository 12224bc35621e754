// Choosing the loops of a kernel that walks several tensors in step.
#pragma once

#include "ir/layout.hpp"

namespace ingot::translator {

/// Layouts of one rank that broadcast to a common shape. The first decides the order of the loops.
using Layouts = std::vector<Layout>;

/// The same elements in as few axes as possible, ordered as `map` and `copy` run fastest. The first is the result.
Layouts arrange_for_map(const Layouts& layouts);

/// Layouts as [kept..., folded..., inner], which reductions, softmax and the normalisations take.
struct ReductionLayouts {
  Layouts layouts;
  int64_t folded; ///< The number of folded axes, at least 1.
};

/// The first layout is the input, and has the whole shape.
ReductionLayouts arrange_for_reduction(const Layouts& layouts, const Ints& folded_axes);

} // namespace ingot::translator
