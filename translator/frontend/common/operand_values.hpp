// What can be told of a tensor's values when translating, though only the run will know them.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// An element of a small tensor, in row-major order, as a scalar. It looks through concatenations, so that the
/// constants in a partly known shape stay constants.
Value element_of(Value x, int64_t index);

/// The size that a tensor of one element is known to hold.
std::optional<Dim> known_size(Value x);

/// A number that no element exceeds, if one follows from how `x` is computed and is small enough to plan memory for.
std::optional<int64_t> largest_value(Value x);

/// `b - a` for scalars, if `b` is computed by adding a constant to `a`.
std::optional<int64_t> constant_distance(Value a, Value b);

} // namespace ingot::translator
