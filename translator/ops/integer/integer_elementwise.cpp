#include "ops/integer/integer_elementwise.hpp"

namespace ingot::translator {
namespace {

/// The stride along the innermost axis that the result of `node` has more than one element on.
std::optional<Dim> stride_along_rows(const Node& node, const Layout& layout) {
  for (size_t axis = layout.shape.size(); axis-- > 0;) {
    if (node.types[0].shape[axis] != 1) return layout.shape[axis] == 1 ? Dim(0) : layout.strides[axis];
  }
  return std::nullopt;
}

Tensor broadcast_to(const Tensor& x, const Ints& sizes) {
  Ints strides = dense_strides(x.sizes());
  for (size_t axis = 0; axis < sizes.size(); ++axis) strides[axis] *= x.sizes()[axis] == 1 ? 0 : 1;
  return x.strided_copy(sizes, strides);
}

} // namespace

std::vector<Type> IntegerElementwise::infer(const std::vector<Type>& inputs) const {
  Type result = inputs[0];
  for (size_t axis = 0; axis < result.shape.size(); ++axis) {
    if (result.shape[axis] == 1) result.shape[axis] = inputs[1].shape[axis];
  }
  return {result};
}

void IntegerElementwise::evaluate(Evaluation& evaluation) const {
  Tensor& result = evaluation.outputs[0];
  const Tensor left = broadcast_to(evaluation.inputs[0], result.sizes());
  const Tensor right = broadcast_to(evaluation.inputs[1], result.sizes());
  for (int64_t i = 0; i < result.count(); ++i) result.set_integer(i, of(left.integer(i), right.integer(i)));
}

bool IntegerElementwise::accepts_input(const Node& node, size_t /*index*/, const Layout& layout) const {
  const Dim stride = stride_along_rows(node, layout).value_or(1);
  return stride == 0 || stride == 1;
}

bool IntegerElementwise::accepts_output(const Node& node, size_t /*index*/, const Layout& layout) const {
  return stride_along_rows(node, layout).value_or(1) == 1;
}

std::string to_string(const Multiplication& multiplication) {
  return text("(a - {}) * (b - {}) * {}", multiplication.left_zero, multiplication.right_zero, multiplication.factor);
}

std::string IntegerMultiply::attributes() const {
  return text("{} to {}", to_string(multiplication), to_string(result));
}

int32_t IntegerMultiply::of(int64_t left, int64_t right) const {
  const auto [left_zero, right_zero, factor] = multiplication;
  return result.quantize(static_cast<double>((left - left_zero) * (right - right_zero)) * factor);
}

} // namespace ingot::translator
