// Operators that choose elements by their values, so that the data may decide how many there are.
#include "ops/indexing/selection.hpp"

#include <algorithm>

#include "frontend/onnx/extents.hpp"
#include "ops/elementwise/complex.hpp"

namespace ingot::translator {
namespace {

Value filled_part(const Counted& result, const std::string& stem) {
  return slice(result.buffer, 0, 0, measure(result.count, 0, result.buffer.dim(0).value(), stem));
}

Value true_positions(const Call& c, Value mask, OutputAxis where) {
  return filled_part(nonzero(mask, extent_bound(c, where, mask.dim(0).upper(), 0)), "found");
}

Value is_not_zero(const Call& c, Value x) {
  if (x.dtype() == DType::string) return logical_not(equal(x, c.constant(Tensor(DType::string, {}))));
  if (!is_complex(x.dtype())) return cast(x, DType::boolean);
  const Values parts = split(cast(complex_parts(x), DType::boolean), -1, {1, 1});
  return logical_or(parts[0], parts[1]);
}

Value non_zero(Call& c) {
  const Value x = c[0];
  Value rest = true_positions(c, reshape(is_not_zero(c, x), {element_count(x.shape())}), {0, 1});
  if (x.rank() == 0) return full(c.graph(), {0, rest.dim(0)}, 0, DType::i64);
  Values coordinates(x.rank());
  for (int64_t axis = x.rank() - 1; axis > 0; --axis) {
    const Value extent = size_scalar(c.graph(), max(x.dim(axis), 1));
    const Value quotient = rest / extent;
    coordinates[axis] = rest - quotient * extent;
    rest = quotient;
  }
  coordinates[0] = rest;
  return stack(coordinates, 0);
}

/// Without an axis, an operator works on all elements in a row.
std::pair<Value, int64_t> operand_and_axis(const Call& c) {
  if (c.has("axis")) return {c[0], normalize_axis(c.integer("axis"), c[0].rank())};
  return {reshape(c[0], {element_count(c[0].shape())}), 0};
}

Value compress(Call& c) {
  const auto [x, axis] = operand_and_axis(c);
  return gather(x, true_positions(c, slice(c[1], 0, 0, min(c[1].dim(0), x.dim(axis))), {0, axis}), axis);
}

Values distinct(Call& c) {
  const auto [x, axis] = operand_and_axis(c);
  const Shape folded = around_axis(x.shape(), axis);
  const Groups groups = unique(reshape(move_axis(x, axis, 0), {folded[1], folded[0] * folded[2]}),
                               c.flag("sorted") ? GroupOrder::ascending : GroupOrder::first_seen);
  const int64_t most = std::min(extent_bound(c, {0, axis}, folded[1].upper(), 0), folded[1].upper());
  const Dim count = measure(groups.count, 0, most, "distinct");
  const Value firsts = slice(groups.firsts, 0, 0, count);
  return {gather(x, firsts, axis), firsts, groups.of_rows, slice(groups.sizes, 0, 0, count)};
}

Values best_along_axis(Call& c) {
  const int64_t axis = normalize_axis(c.integer("axis"), c[0].rank());
  const Dim k = c.opset() < 10 ? c.integer("k") : output_extent(c, c[1], {0, axis}, c[0].dim(axis).upper(), 1);
  c.ignore({"sorted"}); // Without it, any order will do.
  return top_k(c[0], k, axis, c.flag("largest", 1) ? Best::largest : Best::smallest);
}

Value non_max_suppression(Call& c) {
  const auto or_zero = [&](size_t index, DType dtype) {
    return c.has_input(index) ? c[index] : scalar(c.graph(), 0, dtype);
  };
  const Suppression operands{.boxes = c[0],
                             .scores = c[1],
                             .limit = or_zero(2, DType::i64),
                             .overlap_threshold = or_zero(3, DType::f32),
                             .score_threshold = c.optional(4),
                             .centered = c.flag("center_point_box")};
  int64_t each = c[1].dim(-1).upper();
  if (const auto limit = known_sizes(reshape(operands.limit, {})))
    each = std::clamp<int64_t>(limit->at(0).upper(), 0, each);
  const int64_t most = (c[1].dim(0) * c[1].dim(1) * each).upper();
  return filled_part(suppress_non_maxima(operands, extent_bound(c, {0, 0}, most, 2)), "boxes");
}

} // namespace

void add_selection_ops(Operators& ops) {
  ops.add("NonZero", since(9), non_zero);
  ops.add("Compress", since(9), compress);
  ops.add("Unique", since(11), distinct);
  ops.add("TopK", since(1), best_along_axis);
  ops.add("NonMaxSuppression", since(10), non_max_suppression);
}

} // namespace ingot::translator
