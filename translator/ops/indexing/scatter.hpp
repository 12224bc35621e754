// Merging values into a tensor: by index, in the order of the indices, or along an axis.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

enum class Merge : uint8_t { replace, add, multiply, max, min };

std::string_view to_string(Merge merge);

/// The inverse of gather(), for a vector of indices.
Value scatter(Value x, Value indices, Value updates, int64_t axis, Merge merge = Merge::replace);
/// The inverse of gather_elements().
Value scatter_elements(Value x, Value indices, Value updates, int64_t axis, Merge merge = Merge::replace);
/// The inverse of gather_nd().
Value scatter_nd(Value x, Value coordinates, Value updates, Merge merge = Merge::replace);

struct ScanOptions {
  bool exclusive = false; ///< Whether a result leaves its own element out.
  bool reverse = false;
};

/// Running sums or products.
Value cumulate(Value x, int64_t axis, Merge merge = Merge::add, ScanOptions scan = {});

} // namespace ingot::translator
