#include "ir/type.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {

Shape to_shape(const Ints& sizes) { return {sizes.begin(), sizes.end()}; }

bool is_fixed(const Shape& shape) {
  return std::all_of(shape.begin(), shape.end(), [](const Dim& dim) { return dim.is_constant(); });
}

Ints fixed_sizes(const Shape& shape) {
  Ints sizes;
  for (const Dim& dim : shape) sizes.push_back(dim.value());
  return sizes;
}

Ints evaluate(const Shape& shape, const Bindings& bindings) {
  Ints sizes;
  for (const Dim& dim : shape) sizes.push_back(dim.evaluate(bindings));
  return sizes;
}

Dim element_count(const Shape& shape) { return element_count(shape, 0, std::ssize(shape)); }

Dim element_count(const Shape& shape, int64_t first, int64_t last) {
  return std::accumulate(shape.begin() + first, shape.begin() + last, Dim(1), std::multiplies<>());
}

Shape around_axis(const Shape& shape, int64_t axis) {
  return {element_count(shape, 0, axis), shape[axis], element_count(shape, axis + 1, std::ssize(shape))};
}

int64_t max_bytes(const Type& type) {
  Dim product = byte_size(type.dtype);
  for (const Dim& dim : type.shape) product = product * std::max<int64_t>(dim.upper(), 0);
  return product.value();
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) fail(Status::shape_mismatch, "axis {} does not exist at rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Ints normalize_axes(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) axis = normalize_axis(axis, rank);
  if (std::set(axes.begin(), axes.end()).size() != axes.size()) fail("the axes {} name one twice", to_string(axes));
  return axes;
}

Ints axis_range(int64_t first, int64_t last) {
  Ints axes(std::max<int64_t>(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Ints inverse(const Ints& order) {
  Ints result(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) result[order[i]] = i;
  return result;
}

bool is_identity(const Ints& order) { return std::is_sorted(order.begin(), order.end()); }

std::string to_string(const Shape& shape) {
  std::vector<std::string> parts;
  for (const Dim& dim : shape) parts.push_back(to_string(dim));
  return "[" + join(parts) + "]";
}

std::string to_string(const Type& type) { return text("{}{}", to_string(type.dtype), to_string(type.shape)); }

} // namespace ingot::translator
