#include "frontend/common/common_type.hpp"

#include "ir/builder.hpp"

namespace ingot::translator {

ExtentForm ExtentForm::between(int64_t lower, int64_t upper) {
  lower = std::max<int64_t>(lower, 0);
  return lower == upper ? of(lower) : ExtentForm{std::nullopt, lower, upper};
}

TensorForm TensorForm::of(const Type& type) {
  TensorForm form{type.dtype};
  for (const Dim& dim : type.shape) form.extents.push_back(ExtentForm::of(dim));
  return form;
}

std::optional<Shape> TensorForm::exact() const {
  Shape shape;
  for (const ExtentForm& extent : extents) {
    if (!extent.exact) return std::nullopt;
    shape.push_back(*extent.exact);
  }
  return mixes_ranks ? std::nullopt : std::optional(shape);
}

Dim TensorForm::room() const {
  if (const auto shape = exact()) return element_count(*shape);
  Dim count = 1;
  for (const ExtentForm& extent : extents) count = count * std::max<int64_t>(extent.upper, mixes_ranks ? 1 : 0);
  return count;
}

ExtentForm merge(const ExtentForm& a, const ExtentForm& b) {
  if (a.exact && b.exact && always_equal(*a.exact, *b.exact)) return a;
  return ExtentForm::between(std::min(a.lower, b.lower), std::max(a.upper, b.upper));
}

TensorForm merge(const TensorForm& a, const TensorForm& b) {
  if (a.dtype != b.dtype) fail("it mixes {} and {}", to_string(a.dtype), to_string(b.dtype));
  if (a.rank() < b.rank()) return merge(b, a);
  TensorForm both{a.dtype, a.extents, a.mixes_ranks || b.mixes_ranks || a.rank() != b.rank()};
  for (int64_t axis = 0; axis < a.rank(); ++axis) {
    const ExtentForm& extent = a.extents[axis];
    both.extents[axis] = axis < b.rank() ? merge(extent, b.extents[axis]) : ExtentForm{std::nullopt, 0, extent.upper};
  }
  return both;
}

Shape measure_shape(const TensorForm& form, Value extents, const std::string& stem) {
  Shape shape;
  for (const ExtentForm& extent : form.extents) {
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
