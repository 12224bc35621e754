#include "ops/indexing/view.hpp"

#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {

std::vector<Type> ViewPrimitive::infer(const std::vector<Type>& inputs) const {
  return {{inputs[0].dtype, apply(Layout::dense(inputs[0].shape)).value().shape}};
}

void ViewPrimitive::evaluate(Evaluation& evaluation) const {
  const Tensor& operand = evaluation.inputs[0];
  // The body of a loop that never runs may take a row of an empty constant.
  if (operand.count() == 0) return;
  Tensor& result = evaluation.outputs[0];
  const Layout layout = apply(Layout::dense(to_shape(operand.sizes()))).value();
  if (layout.is_dense() && result.count() == operand.count()) {
    result = operand.reshaped(result.sizes());
  } else {
    result = operand.strided_copy(result.sizes(), translator::evaluate(layout.strides, evaluation.bindings),
                                  layout.offset.evaluate(evaluation.bindings));
  }
}

std::string Transpose::attributes() const { return to_string(order); }

std::string Slice::attributes() const {
  return text("starts={} sizes={} steps={}", to_string(starts), to_string(sizes), to_string(steps));
}

Value behind_views(Value x) {
  while (x.from<ViewPrimitive>() != nullptr) x = x.operand(0);
  return x;
}

std::optional<Layout> Slice::apply(const Layout& operand) const {
  Layout layout = operand;
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis)
    layout = layout.sliced(axis, starts[axis], sizes[axis], steps[axis]);
  return layout;
}

PrimitivePtr Slice::permuted(const Ints& order) const {
  return std::make_shared<Slice>(permute(starts, order), permute(sizes, order), permute(steps, order));
}

} // namespace ingot::translator
