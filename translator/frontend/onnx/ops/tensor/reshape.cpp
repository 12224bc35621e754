// The operators that an operand tells what shape to give, whether its values are known now or only at run time.
#include <algorithm>
#include <cmath>

#include "frontend/common/operand_values.hpp"
#include "frontend/onnx/extents.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {
namespace {

/// The elements of an operand whose length decides a rank.
Values entries_of(const Call& c, size_t operand) {
  Values entries(c.axis_list_length(operand));
  for (int64_t i = 0; i < std::ssize(entries); ++i) entries[i] = element_of(c[operand], i);
  return entries;
}

Value constant_of_shape(Call& c) {
  const Tensor fill = c.has("value") ? c.tensor("value").reshaped({}) : Tensor::scalar(0, DType::f32);
  Shape shape;
  for (const Value entry : entries_of(c, 0)) shape.push_back(output_extent(c, entry, {0, std::ssize(shape)}, {}, 0));
  return expand(c.constant(fill), shape);
}

/// The entries of Reshape's operand with each 0 and -1 worked out.
Value resolved_extents(const Call& c) {
  const Value x = c[0];
  Value extents = cast(reshape(c[1], {element_count(c[1].shape())}), DType::i64);
  if (!c.flag("allowzero", 0)) {
    Shape copied = x.shape();
    copied.resize(extents.dim(0).value(), -2);
    extents = where(equal(extents, 0), sizes_vector(c.graph(), copied), extents);
  }
  const Value is_open = equal(extents, -1);
  const Value rest = maximum(reduce(where(is_open, 1, extents), Fold::product, {0}), 1);
  return where(is_open, size_scalar(c.graph(), element_count(x.shape())) / rest, extents);
}

/// Each extent could be the whole count, so their bounds multiply. This many elements are still harmless.
constexpr double most_harmless_elements = 1 << 16;

Shape requested_shape(const Call& c) {
  if (c.opset() < 5) return to_shape(c.integers("shape"));
  c.axis_list_length(1);
  if (const auto known = known_sizes(c[1])) return *known;
  const Values entries = entries_of(c, 1);
  const Value resolved = resolved_extents(c);
  const int64_t count = element_count(c[0].shape()).upper();

  Shape shape(entries.size(), 1);
  Ints open;
  int64_t known_count = 1;
  double declared_count = 1;
  for (int64_t axis = 0; axis < std::ssize(entries); ++axis) {
    const std::optional<Dim> known = known_size(entries[axis]);
    if (known) shape[axis] = *known;
    if (!known) open.push_back(axis);
    known_count = (Dim(known_count) * std::max<int64_t>(shape[axis].lower(), 1)).value();
    declared_count *= double(declared_extent(c, {0, axis}).value_or(0));
  }
  const int64_t each = std::max<int64_t>(count / known_count, 1);
  const int64_t free_axes = std::ssize(open) + std::count(shape.begin(), shape.end(), Dim(-1));
  const bool is_harmless = free_axes == 1 || std::pow(each, free_axes) * double(known_count) <= most_harmless_elements;
  for (const int64_t axis : open) {
    const Value extent = slice(resolved, 0, axis, 1);
    const std::optional<int64_t> declared = declared_extent(c, {0, axis});
    // Within the declared extents, no other shape has as many elements.
    if (declared && is_fixed(c[0].shape()) && declared_count == double(count) && !chosen_bound(c, {0, axis})) {
      shape[axis] = measure(extent, *declared, *declared, output_name(c, 0), Status::shape_mismatch);
    } else {
      shape[axis] = output_extent(c, extent, {0, axis}, is_harmless ? each : largest_value(entries[axis]), 1);
    }
  }
  return shape;
}

Value reshape_to(Call& c) {
  const Value x = c[0];
  Shape shape = requested_shape(c);
  const std::string complaint = text("cannot reshape {} to {}", to_string(x.shape()), to_string(shape));
  const bool zero_copies = !c.flag("allowzero", 0);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && zero_copies) shape[axis] = x.dim(axis);
  }
  if (const auto open = std::find(shape.begin(), shape.end(), Dim(-1)); open != shape.end()) {
    *open = 1;
    const Dim rest = element_count(shape);
    const bool has_negative = std::any_of(shape.begin(), shape.end(), [](const Dim& dim) { return dim.upper() < 0; });
    if (rest == 0 || has_negative) fail(Status::shape_mismatch, "{}", complaint);
    *open = floor_div(element_count(x.shape()), rest);
  }
  require_equal(c.graph(), element_count(x.shape()), element_count(shape), complaint);
  return reshape(x, shape);
}

Value expand_to(Call& c) {
  const Values entries = entries_of(c, 1);
  const Value x = with_rank(c[0], std::ssize(entries));
  Shape wanted(x.rank() - entries.size(), 1);
  for (const Value entry : entries) {
    const Dim& own = x.dim(std::ssize(wanted));
    const bool stretches = own.lower() <= 1 && own.upper() >= 1;
    wanted.push_back(stretches || known_size(entry)
                         ? output_extent(c, entry, {0, std::ssize(wanted)}, {}, 1)
                         : measure(entry, 0, std::max<int64_t>(own.upper(), 1), "extent", Status::shape_mismatch));
  }
  const Shape shape = broadcast_shapes({x.shape(), wanted});
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (wanted[axis] == shape[axis]) continue;
    require_equal(c.graph(), (wanted[axis] - shape[axis]) * (wanted[axis] - 1), 0,
                  text("cannot broadcast {} with {}", to_string(x.shape()), to_string(wanted)));
  }
  return expand(x, shape);
}

Value repeat(Value x, int64_t axis, const Dim& times) {
  if (times == 1) return x;
  Shape spread = x.shape();
  spread.insert(spread.begin() + axis, times);
  Shape joined = x.shape();
  joined[axis] = joined[axis] * times;
  return reshape(expand(unsqueeze(x, {axis}), spread), joined);
}

Dim repeat_count(const Call& c, Value times, int64_t axis) {
  std::optional<int64_t> derived = largest_value(times);
  if (const auto known = known_size(times); known && derived) return *known;
  const Dim& extent = c[0].dim(axis);
  if (derived) *derived *= std::max<int64_t>(extent.upper(), 1);
  const int64_t bound = extent_bound(c, {0, axis}, derived, 1);
  return measure(times, 0, bound / std::max<int64_t>(extent.upper(), 1), output_name(c, 0));
}

Value tile(Call& c) {
  const Values repeats = entries_of(c, 1);
  Value x = c[0];
  if (std::ssize(repeats) != x.rank()) {
    fail(Status::shape_mismatch, "it has {} repeats for the shape {}", repeats.size(), to_string(x.shape()));
  }
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) x = repeat(x, axis, repeat_count(c, repeats[axis], axis));
  return x;
}

/// ceil((limit - start) / delta), which may be negative.
Value range_steps(Value start, Value limit, Value delta) {
  const auto from = known_size(start);
  const auto to = known_size(limit);
  const auto step = known_size(delta);
  if (from && to && step && step->is_constant()) return size_scalar(start.graph(), ceil_div(*to - *from, *step));
  if (is_integer(start.dtype())) {
    const Value stride = cast(delta, DType::i64);
    return (cast(limit, DType::i64) - cast(start, DType::i64) + stride - elementwise(MapOp::sign, {stride})) / stride;
  }
  const Value ratio = (cast(limit, DType::f64) - cast(start, DType::f64)) / cast(delta, DType::f64);
  return cast(elementwise(MapOp::ceil, {ratio}), DType::i64);
}

Value range(Call& c) {
  const Value start = reshape(c[0], {});
  const Value delta = reshape(c[2], {});
  require_all(logical_not(equal(delta, 0)), "its delta is zero");
  const Value steps = maximum(range_steps(start, reshape(c[1], {}), delta), 0);
  const Dim length = output_extent(c, steps, {0, 0}, {},
                                   c[1].constant() == nullptr    ? 1
                                   : start.constant() == nullptr ? 0
                                                                 : 2);
  const Value counting = iota(c.graph(), length.upper(), start.dtype());
  if (delta.constant() == nullptr) return slice(counting, 0, 0, length) * delta + start;
  return start.constant() != nullptr ? slice(counting * delta + start, 0, 0, length)
                                     : slice(counting * delta, 0, 0, length) + start;
}

} // namespace

void add_reshape_ops(Operators& ops) {
  ops.add("ConstantOfShape", since(9), constant_of_shape);
  ops.add("Range", since(11), range);
  ops.add("Reshape", since(1), reshape_to);
  ops.add("Expand", since(8), expand_to);
  ops.add("Tile", since(1),
          [](Call& c) { return repeat(c[0], normalize_axis(c.known_integer(2), c[0].rank()), c.known_integer(1)); });
  ops.add("Tile", since(6), tile);
}

} // namespace ingot::translator
