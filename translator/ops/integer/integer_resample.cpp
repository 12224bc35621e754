#include "ops/integer/integer_resample.hpp"

namespace ingot::translator {

std::string IntegerResample::attributes() const {
  return text("{} zero {} times {} to {}", resize.attributes(), input.zero, input.factor, to_string(result));
}

void IntegerResample::evaluate(Evaluation& evaluation) const {
  const Tensor& x = evaluation.inputs[0];
  Tensor& y = evaluation.outputs[0];
  Evaluation reals{evaluation.inputs, {Tensor(DType::f64, y.sizes())}, evaluation.bindings};
  reals.inputs[0] = Tensor(DType::f64, x.sizes());
  for (int64_t i = 0; i < x.count(); ++i) reals.inputs[0].set_real(i, (x.real(i) - input.zero) * input.factor);
  resize.evaluate(reals);
  for (int64_t i = 0; i < y.count(); ++i) y.set_integer(i, result.quantize(reals.outputs[0].real(i)));
}

PrimitivePtr IntegerResample::permuted(const Ints& order) const {
  const PrimitivePtr moved = resize.permuted(order);
  return moved ? std::make_shared<IntegerResample>(static_cast<const Resample&>(*moved), input, result) : nullptr;
}

} // namespace ingot::translator
