// Array expressions that add nodes to their operands' graph. They broadcast, check types and shapes,
// and fold what is known. Builders of the other primitives are declared beside those.
#pragma once

#include "ir/graph.hpp"
#include "ops/elementwise/map.hpp"

namespace ingot::translator {

// Constants and sizes (builder_sizes.cpp)

Value scalar(Graph& graph, double value, DType dtype);
/// A tensor of the given shape that holds one value, at the cost of a single element.
Value full(Graph& graph, const Shape& shape, double value, DType dtype);
/// A vector of sizes: a constant where they are all fixed.
Value sizes_vector(Graph& graph, const std::vector<Dim>& sizes, DType dtype = DType::i64);
Value size_scalar(Graph& graph, const Dim& size, DType dtype = DType::i64);
/// The elements of a small tensor of whole numbers, if they are constants or follow from shapes.
std::optional<std::vector<Dim>> known_sizes(Value x);
/// The one integer in `x` as a size. A value outside the bounds ends the run with `status`.
Dim measure(Value x, int64_t lower, int64_t upper, const std::string& stem, Status status = Status::bound_exceeded);

// Refused now with `complaint` if it can never hold, and checked at run time unless it always does.
void require_equal(Graph& graph, const Dim& a, const Dim& b, const std::string& complaint,
                   Status status = Status::shape_mismatch);
void require_at_least(Graph& graph, const Dim& a, const Dim& b, const std::string& complaint,
                      Status status = Status::shape_mismatch);

// Moving data (builder_views.cpp). Negative axes count from the end.

Value reshape(Value x, const Shape& shape);
Value transpose(Value x, const Ints& order);
Value move_axis(Value x, int64_t from, int64_t to);
/// [N, C, ...] to [N, ..., C], and back.
Value channels_last(Value x);
Value channels_first(Value x);
Value squeeze(Value x, const Ints& axes);
Value unsqueeze(Value x, const Ints& axes);
/// Adds leading axes of one element.
Value with_rank(Value x, int64_t rank);
/// `size` elements from `start` on. The caller makes sure that they exist.
Value slice(Value x, int64_t axis, const Dim& start, const Dim& size, const Dim& step = 1);
/// x[start:end:step] along an axis, with Python's meaning of negative and excessive bounds.
Value slice_range(Value x, int64_t axis, const Dim& start, const Dim& end, int64_t step = 1);
Values split(Value x, int64_t axis, const std::vector<Dim>& sizes);
/// Broadcasts `x` to exactly `shape`.
Value expand(Value x, const Shape& shape);
/// `x` under a shape that must equal its own, though perhaps only at run time.
Value conform(Value x, const Shape& shape);
/// The shape that all broadcast to. What only run time can tell is checked by expand().
Shape broadcast_shapes(const std::vector<Shape>& shapes);
Value concat(const Values& parts, int64_t axis);
/// Joins along a new axis.
Value stack(const Values& parts, int64_t axis);
Value gather(Value x, Value indices, int64_t axis);

// Elementwise (builder_map.cpp)

/// A tensor, or a number that takes the type of the tensor beside it.
struct Operand {
  Value value;
  double number = 0;
  Operand(Value tensor) : value(tensor) {}     // NOLINT(google-explicit-constructor)
  Operand(double literal) : number(literal) {} // NOLINT(google-explicit-constructor)
};

Value elementwise(MapOp op, const std::vector<Operand>& operands);
/// `op` is MapOp::cast, cast_unsaturated or bit_cast.
Value cast(Value x, DType to, MapOp op = MapOp::cast);

Value operator-(Value x);
Value operator+(Operand a, Operand b);
Value operator-(Operand a, Operand b);
Value operator*(Operand a, Operand b);
Value operator/(Operand a, Operand b);
Value operator<(Operand a, Operand b);
Value operator<=(Operand a, Operand b);
Value operator>(Operand a, Operand b);
Value operator>=(Operand a, Operand b);
Value equal(Operand a, Operand b);
Value logical_not(Value x);
Value logical_and(Value a, Value b);
Value logical_or(Value a, Value b);
Value minimum(Operand a, Operand b);
Value maximum(Operand a, Operand b);
Value clamp(Value x, Operand lowest, Operand highest);
Value where(Value condition, Operand if_true, Operand if_false);
Value pow(Value base, Operand exponent);
Value abs(Value x);
Value floor(Value x);
/// To the nearest whole number, ties to even.
Value round(Value x);
Value sqrt(Value x);
Value exp(Value x);
Value log(Value x);
Value tanh(Value x);
Value sigmoid(Value x);
Value erf(Value x);
Value relu(Value x);
Value gelu(Value x);
/// The approximation of GELU with tanh.
Value gelu_tanh(Value x);

} // namespace ingot::translator
