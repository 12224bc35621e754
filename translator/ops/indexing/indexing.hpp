// Reading and writing elements by index. A negative index counts from the end, and one outside its axis gives a Status.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// 0, 1, ..., count - 1
Value iota(Graph& graph, const Dim& count, DType dtype = DType::i64);
/// The same along `axis` of a tensor whose other axes have one element.
Value iota_along(Graph& graph, const Dim& count, int64_t axis, int64_t rank, DType dtype = DType::i64);

/// Ends the run with `status` unless every element of a bool tensor is true.
void require_all(Value holds, const std::string& complaint, Status status = Status::invalid_value);

/// numpy.take_along_axis. The other axes of `x` may be longer than those of the indices.
Value gather_elements(Value x, Value indices, int64_t axis);
/// The last axis of `coordinates` points into the axes of `x` that follow the `batch_axes` which the two share.
Value gather_nd(Value x, Value coordinates, int64_t batch_axes = 0);

/// [..., rank] coordinates as row-major positions in `shape`.
Value flatten_indices(Value coordinates, const Shape& shape);

// For builders and evaluators.

/// Refuses a tensor that holds no integers.
void require_indices(Value indices);
/// Refuses indices of another rank than `x`, or larger than it along another axis than `axis`.
void require_element_indices(Value x, Value indices, int64_t axis);
/// The position that an index means.
int64_t checked_position(int64_t index, int64_t extent);
/// For each of the indices along `axis`, its element's row-major position in a tensor of `sizes`.
Ints element_positions(const Ints& sizes, const Tensor& indices, int64_t axis);

} // namespace ingot::translator
