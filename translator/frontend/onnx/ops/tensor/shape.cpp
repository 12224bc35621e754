// Constants, shapes, and the operators that only rearrange elements.
#include <algorithm>

#include "frontend/onnx/call.hpp"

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

Value shape_of(Call& c) {
  const Shape& shape = c[0].shape();
  const int64_t rank = c[0].rank();
  const auto position = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = position(c.integer("start", 0));
  const int64_t end = std::max(start, position(c.integer("end", rank)));
  return sizes_vector(c.graph(), {shape.begin() + start, shape.begin() + end});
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

} // namespace

void add_shape_ops(Operators& ops) {
  ops.add("Identity", since(1), [](Call& c) { return c.datum(0); });
  ops.add("Constant", since(1), [](Call& c) { return c.constant(constant_value(c)); });
  ops.add("Shape", since(1), shape_of);
  ops.add("Size", since(1), [](Call& c) { return size_scalar(c.graph(), element_count(c[0].shape())); });
  ops.add("Flatten", since(1), flatten);
  ops.add("Squeeze", since(1), squeeze_axes);
  ops.add("Unsqueeze", since(1), [](Call& c) { return unsqueeze(c[0], c.integers("axes")); });
  ops.add("Unsqueeze", since(13), [](Call& c) { return unsqueeze(c[0], c.known_axis_list(1)); });
  ops.add("Transpose", since(1), transpose_axes);
  ops.add("Concat", since(1), [](Call& c) {
    return concat(c.inputs(), c.integer("axis", c.opset() < 4 ? std::optional(1) : std::nullopt));
  });
  ops.add("Gather", since(1), [](Call& c) { return gather(c[0], c[1], c.integer("axis")); });
}

} // namespace ingot::translator
