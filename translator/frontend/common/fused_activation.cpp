#include "frontend/common/fused_activation.hpp"

namespace ingot::translator {

Value fused_activation(Value x, const std::string& name, const std::vector<double>& parameters) {
  const auto parameter = [&](size_t i, double fallback) { return i < parameters.size() ? parameters[i] : fallback; };
  const auto exponential_tail = [&](double alpha) { return where(x > 0, x, elementwise(MapOp::expm1, {x}) * alpha); };
  if (name.empty()) return x;
  if (name == "Relu") return relu(x);
  if (name == "Tanh") return tanh(x);
  if (name == "Sigmoid") return sigmoid(x);
  if (name == "Softplus") return elementwise(MapOp::softplus, {x});
  if (name == "Softsign") return x / (abs(x) + 1);
  if (name == "LeakyRelu") return where(x < 0, x * parameter(0, 0.01), x);
  if (name == "ThresholdedRelu") return where(x > parameter(0, 1), x, 0);
  if (name == "Elu") return exponential_tail(parameter(0, 1));
  if (name == "Selu") return exponential_tail(parameter(0, 1.6732632423543772)) * parameter(1, 1.0507009873554805);
  if (name == "HardSigmoid") return clamp(x * parameter(0, 0.2) + parameter(1, 0.5), 0, 1);
  if (name == "HardSwish") return x * clamp(x * (1.0 / 6) + 0.5, 0, 1);
  if (name == "ScaledTanh") return tanh(x * parameter(1, 1)) * parameter(0, 1);
  if (name == "ParametricSoftplus") return elementwise(MapOp::softplus, {x * parameter(1, 1)}) * parameter(0, 1);
  if (name == "Clip" && parameters.size() == 2) return clamp(x, parameters[0], parameters[1]);
  fail("the activation {} with {} parameters is not supported; translate the model as it was before ONNX Runtime "
       "optimised it",
       quoted_name(name), parameters.size());
}

} // namespace ingot::translator
