// Constants, shapes, and the operators that only rearrange elements.
#include <algorithm>
#include <cmath>

#include "import/call.hpp"
#include "ir/limits.hpp"

namespace ingot::translator {
namespace {

Tensor constant_value(const Call& c) {
  if (c.has("value_float")) return Tensor::scalar(c.real("value_float"), DType::f32);
  if (c.has("value_floats")) return Tensor::of_reals(c.reals("value_floats"));
  if (c.has("value_int")) return Tensor::of_integers({c.integer("value_int")}).reshaped({});
  if (c.has("value_ints")) return Tensor::of_integers(c.integers("value_ints"));
  if (c.has("value_string")) return Tensor::of_strings({c.string("value_string")}).reshaped({});
  if (c.has("value_strings")) return Tensor::of_strings(c.strings("value_strings"));
  return c.tensor(c.has("sparse_value") ? "sparse_value" : "value");
}

Value constant_of_shape(Call& c) {
  const Tensor fill = c.has("value") ? c.tensor("value").reshaped({}) : Tensor::scalar(0, DType::f32);
  return expand(c.constant(fill), c.sizes(0));
}

Value shape_of(Call& c) {
  const Shape& shape = c[0].shape();
  const int64_t rank = c[0].rank();
  const auto position = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = position(c.integer("start", 0));
  const int64_t end = std::max(start, position(c.integer("end", rank)));
  return sizes_vector(c.graph(), {shape.begin() + start, shape.begin() + end});
}

Value reshape_to(Call& c) {
  const Value x = c[0];
  Shape shape = c.opset() < 5 ? to_shape(c.integers("shape")) : c.sizes(1);
  const std::string complaint = text("cannot reshape {} to {}", to_string(x.shape()), to_string(shape));
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && !c.flag("allowzero", 0)) shape[axis] = x.dim(axis);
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

Value flatten(Call& c) {
  const Value x = c[0];
  const int64_t axis = c.integer("axis") == x.rank() ? x.rank() : normalize_axis(c.integer("axis"), x.rank());
  return reshape(x, {element_count(x.shape(), 0, axis), element_count(x.shape(), axis, x.rank())});
}

Value squeeze_axes(Call& c) {
  Ints axes = c.attribute_or_input("axes", 1).value_or(Ints{});
  if (!axes.empty()) return squeeze(c[0], axes);
  for (int64_t axis = 0; axis < c[0].rank(); ++axis) {
    const Dim& dim = c[0].dim(axis);
    if (dim == 1) {
      axes.push_back(axis);
    } else if (dim.lower() <= 1 && dim.upper() >= 1) {
      // The rank is fixed, so a size that would change it is refused.
      require_at_least(c.graph(), (dim - 1) * (dim - 1), 1, "");
      c.warn(
          text("it would drop the axis of size {} when that is 1, so the model then returns a Status", to_string(dim)));
    }
  }
  return squeeze(c[0], axes);
}

Value transpose_axes(Call& c) {
  const Ints forwards = axis_range(0, c[0].rank());
  return transpose(c[0], c.integers("perm", Ints(forwards.rbegin(), forwards.rend())));
}

Values split_parts(Call& c) {
  const int64_t axis = c.integer("axis", 0);
  if (c.has_input(1) && element_count(c[1].shape()) != 0) return split(c[0], axis, c.sizes(1));
  if (c.has("split")) return split(c[0], axis, to_shape(c.integers("split")));
  const auto count = static_cast<int64_t>(c.output_count());
  const Dim& extent = c[0].dim(axis);
  const Dim each = c.opset() >= 18 ? ceil_div(extent, count) : floor_div(extent, count);
  std::vector<Dim> sizes(count, each);
  if (c.opset() >= 18) {
    for (int64_t i = 0; i < count; ++i) sizes[i] = min(each, max(extent - each * i, 0));
  }
  return split(c[0], axis, sizes);
}

Value slice_axes(Call& c) {
  const std::vector<Dim> starts = c.opset() < 10 ? to_shape(c.integers("starts")) : c.sizes(1);
  const std::vector<Dim> ends = c.opset() < 10 ? to_shape(c.integers("ends")) : c.sizes(2);
  const Ints axes =
      normalize_axes(c.attribute_or_input("axes", 3).value_or(axis_range(0, std::ssize(starts))), c[0].rank());
  const Ints steps = c.has_input(4) ? c.known_integers(4) : Ints(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    fail("its starts, ends, axes and steps differ in length");
  }
  Value x = c[0];
  for (size_t i = 0; i < axes.size(); ++i) x = slice_range(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

Value repeat(Value x, int64_t axis, const Dim& times) {
  if (times == 1) return x;
  Shape spread = x.shape();
  spread.insert(spread.begin() + axis, times);
  Shape joined = x.shape();
  joined[axis] = joined[axis] * times;
  return reshape(expand(unsqueeze(x, {axis}), spread), joined);
}

Value tile(Call& c) {
  const std::vector<Dim> repeats = c.sizes(1);
  if (std::ssize(repeats) != c[0].rank())
    fail(Status::shape_mismatch, "it has {} repeats for the shape {}", repeats.size(), to_string(c[0].shape()));
  Value x = c[0];
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) x = repeat(x, axis, repeats[axis]);
  return x;
}

Dim range_length(const Call& c) {
  if (c.known_real(2) == 0) fail(Status::invalid_value, "its delta is zero");
  if (is_integer(c[0].dtype()) || (c[1].constant() == nullptr && known_sizes(c[0]) && known_sizes(c[2]))) {
    return max(ceil_div(c.sizes(1).at(0) - c.sizes(0).at(0), c.known_integer(2)), 0);
  }
  const double steps = std::ceil((c.known_real(1) - c.known_real(0)) / c.known_real(2));
  return steps > 0 ? static_cast<int64_t>(std::min(steps, 0x1p53)) : 0;
}

Value range(Call& c) {
  const Dim length = range_length(c);
  if (length.upper() > limits::folded_bytes / 8)
    fail("it has up to {} elements, and the limit is {}", length.upper(), limits::folded_bytes / 8);
  const Value counting = c.constant(Tensor::of_integers(axis_range(0, length.upper()), c[0].dtype()));
  return slice(counting * reshape(c[2], {}), 0, 0, length) + reshape(c[0], {});
}

} // namespace

void add_shape_ops(Operators& ops) {
  ops.add("Identity", since(1), [](Call& c) { return c.data(); });
  ops.add("Constant", since(1), [](Call& c) { return c.constant(constant_value(c)); });
  ops.add("ConstantOfShape", since(9), constant_of_shape);
  ops.add("Range", since(11), range);
  ops.add("Shape", since(1), shape_of);
  ops.add("Size", since(1), [](Call& c) { return size_scalar(c.graph(), element_count(c[0].shape())); });
  ops.add("Reshape", since(1), reshape_to);
  ops.add("Flatten", since(1), flatten);
  ops.add("Squeeze", since(1), squeeze_axes);
  ops.add("Unsqueeze", since(1), [](Call& c) { return unsqueeze(c[0], c.integers("axes")); });
  ops.add("Unsqueeze", since(13), [](Call& c) { return unsqueeze(c[0], c.known_integers(1)); });
  ops.add("Transpose", since(1), transpose_axes);
  ops.add("Concat", since(1), [](Call& c) {
    return concat(c.inputs(), c.integer("axis", c.opset() < 4 ? std::optional(1) : std::nullopt));
  });
  ops.add("Split", since(1), split_parts);
  ops.add("Slice", since(1), slice_axes);
  ops.add("Expand", since(8), [](Call& c) { return expand(c[0], broadcast_shapes({c[0].shape(), c.sizes(1)})); });
  ops.add("Tile", since(1),
          [](Call& c) { return repeat(c[0], normalize_axis(c.known_integer(2), c[0].rank()), c.known_integer(1)); });
  ops.add("Tile", since(6), tile);
  ops.add("Gather", since(1), [](Call& c) { return gather(c[0], c[1], c.integer("axis")); });
}

} // namespace ingot::translator
