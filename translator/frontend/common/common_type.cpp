#include "frontend/common/common_type.hpp"

#include "ir/builder.hpp"

namespace ingot::translator {

CommonExtent CommonExtent::between(int64_t lower, int64_t upper) {
  lower = std::max<int64_t>(lower, 0);
  return lower == upper ? of(lower) : CommonExtent{std::nullopt, lower, upper};
}

CommonType CommonType::of(const Type& type) {
  CommonType common{type.dtype};
  for (const Dim& dim : type.shape) common.extents.push_back(CommonExtent::of(dim));
  return common;
}

std::optional<Shape> CommonType::exact() const {
  Shape shape;
  for (const CommonExtent& extent : extents) {
    if (!extent.exact) return std::nullopt;
    shape.push_back(*extent.exact);
  }
  return mixes_ranks ? std::nullopt : std::optional(shape);
}

Dim CommonType::room() const {
  if (const auto shape = exact()) return element_count(*shape);
  Dim count = 1;
  for (const CommonExtent& extent : extents) count = count * std::max<int64_t>(extent.upper, mixes_ranks ? 1 : 0);
  return count;
}

CommonExtent merge(const CommonExtent& a, const CommonExtent& b) {
  if (a.exact && b.exact && always_equal(*a.exact, *b.exact)) return a;
  return CommonExtent::between(std::min(a.lower, b.lower), std::max(a.upper, b.upper));
}

CommonType merge(const CommonType& a, const CommonType& b) {
  if (a.dtype != b.dtype) fail("it mixes {} and {}", to_string(a.dtype), to_string(b.dtype));
  if (a.rank() < b.rank()) return merge(b, a);
  CommonType both{a.dtype, a.extents, a.mixes_ranks || b.mixes_ranks || a.rank() != b.rank()};
  for (int64_t axis = 0; axis < a.rank(); ++axis) {
    const CommonExtent& extent = a.extents[axis];
    both.extents[axis] = axis < b.rank() ? merge(extent, b.extents[axis]) : CommonExtent{std::nullopt, 0, extent.upper};
  }
  return both;
}

Shape measure_shape(const CommonType& common, Value extents, const std::string& stem) {
  Shape shape;
  for (const CommonExtent& extent : common.extents) {
    const Value size = slice(extents, 0, std::ssize(shape), 1);
    shape.push_back(extent.exact ? *extent.exact
                                 : measure(size, extent.lower, extent.upper, stem, Status::shape_mismatch));
  }
  return shape;
}

Value leading_tensor(Value elements, const Shape& shape) {
  return reshape(slice(elements, 0, 0, element_count(shape)), shape);
}

Value zeros(Graph& graph, const Shape& shape, DType dtype) {
  return expand(graph.add_constant(Tensor(dtype, {})), shape);
}

} // namespace ingot::translator
