// Carries symbolic sizes through the small integer computations that exporters wrap around Shape.
#pragma once

#include "ir/graph.hpp"
#include "ops/elementwise/map.hpp"

namespace ingot::translator {

/// Adds a primitive that only moves the elements of its first `data_count` inputs. If those are
/// symbolic sizes, so is the result.
Value add_movement(PrimitivePtr primitive, const Values& inputs, size_t data_count);

/// An elementwise operation on symbolic sizes, or no value if the algebra cannot express it.
Value fold_sizes(MapOp op, DType dtype, const Values& operands, const Shape& shape);

} // namespace ingot::translator
