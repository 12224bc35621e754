// Shapes and tensor types.
#pragma once

#include "ir/dim.hpp"
#include "ir/dtype.hpp"

namespace ingot::translator {

using Shape = std::vector<Dim>;
/// Axes, fixed sizes, strides, or an order of axes.
using Ints = std::vector<int64_t>;

struct Type {
  DType dtype;
  Shape shape;

  int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  bool operator==(const Type&) const = default;
};

Shape to_shape(const Ints& sizes);
bool is_fixed(const Shape& shape);
/// The sizes of a shape that must be fixed.
Ints fixed_sizes(const Shape& shape);
Ints evaluate(const Shape& shape, const Bindings& bindings);

Dim element_count(const Shape& shape);
/// The product of the extents of axes [first, last).
Dim element_count(const Shape& shape, int64_t first, int64_t last);
/// [everything before `axis`, `axis`, everything after]: how kernels that work along an axis see a tensor.
Shape around_axis(const Shape& shape, int64_t axis);
/// Room for the tensor at its largest.
int64_t max_bytes(const Type& type);

/// Counts a negative axis from the end, and refuses one outside the rank.
int64_t normalize_axis(int64_t axis, int64_t rank);
/// The same for several, which must differ. Keeps their order.
Ints normalize_axes(Ints axes, int64_t rank);
/// first, first + 1, ..., last - 1
Ints axis_range(int64_t first, int64_t last);

/// result[i] is items[order[i]].
template <class T> std::vector<T> permute(const std::vector<T>& items, const Ints& order) {
  std::vector<T> result;
  result.reserve(order.size());
  for (const int64_t axis : order) result.push_back(items[axis]);
  return result;
}
/// inverse(order)[a] is where axis `a` lands when permuted by `order`.
Ints inverse(const Ints& order);
bool is_identity(const Ints& order);

/// "[batch, 3]"
std::string to_string(const Shape& shape);
/// "float32[batch, 3]"
std::string to_string(const Type& type);

} // namespace ingot::translator
