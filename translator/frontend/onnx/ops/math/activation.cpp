// Activation functions.
#include "frontend/onnx/call.hpp"

namespace ingot::translator {
namespace {

Value expm1(Value x) { return elementwise(MapOp::expm1, {x}); }
Value softplus(Value x) { return elementwise(MapOp::softplus, {x}); }
Value elu(Value x, double alpha) { return where(x < 0, expm1(x) * alpha, x); }

Value leaky_relu(Value x, double slope) {
  return slope > 0 && slope <= 1 ? maximum(x, x * slope) : where(x < 0, x * slope, x);
}

Value swish(Value x, double alpha) { return x * sigmoid(x * alpha); }
Value chosen_gelu(const Call& c) {
  return c.choice("approximate", {"none", "tanh"}, "none") == "tanh" ? gelu_tanh(c[0]) : gelu(c[0]);
}
Value gated(const Call& c, Value gate) { return gate * conform(c[1], gate.shape()); }

Value parametric_relu(Call& c) {
  Value slope = c[1];
  // Before opset 7, a vector holds one slope for each channel.
  if (c.opset() < 7 && slope.rank() == 1) slope = unsqueeze(slope, axis_range(1, c[0].rank() - 1));
  return where(c[0] < 0, c[0] * slope, c[0]);
}

Value shrink(Call& c) {
  const Value x = is_integer(c[0].dtype()) ? cast(c[0], DType::f64) : c[0];
  const double bias = c.real("bias");
  const double threshold = c.real("lambd");
  return cast(where(x < -threshold, x + bias, where(x > threshold, x - bias, 0)), c[0].dtype());
}

} // namespace

void add_activation_ops(Operators& ops) {
  ops.add("Relu", since(1), [](Call& c) { return relu(c[0]); });
  ops.add("Sigmoid", since(1), [](Call& c) { return sigmoid(c[0]); });
  ops.add("Tanh", since(1), [](Call& c) { return tanh(c[0]); });
  ops.add("LeakyRelu", since(1), [](Call& c) { return leaky_relu(c[0], c.real("alpha")); });
  ops.add("PRelu", since(1), parametric_relu);
  ops.add("ThresholdedRelu", since(1), [](Call& c) { return where(c[0] > c.real("alpha", 1), c[0], 0); });
  ops.add("Elu", since(1), [](Call& c) { return elu(c[0], c.real("alpha")); });
  ops.add("Selu", since(1), [](Call& c) { return elu(c[0], c.real("alpha")) * c.real("gamma"); });
  ops.add("Celu", since(12),
          [](Call& c) { return where(c[0] < 0, expm1(c[0] / c.real("alpha")) * c.real("alpha"), c[0]); });
  ops.add("HardSigmoid", since(1), [](Call& c) { return clamp(c[0] * c.real("alpha") + c.real("beta"), 0, 1); });
  ops.add("HardSwish", since(14), [](Call& c) { return c[0] * clamp(c[0] * (1.0 / 6) + 0.5, 0, 1); });
  ops.add("Swish", since(24), [](Call& c) { return swish(c[0], c.real("alpha")); });
  ops.add("Softplus", since(1), [](Call& c) { return softplus(c[0]); });
  ops.add("Softsign", since(1), [](Call& c) { return c[0] / (abs(c[0]) + 1); });
  ops.add("Mish", since(18), [](Call& c) { return c[0] * tanh(softplus(c[0])); });
  ops.add("Gelu", since(20), [](Call& c) { return chosen_gelu(c); });
  ops.add("SwiGLU", since(28), [](Call& c) { return gated(c, swish(c[0], c.real("alpha", 1))); });
  ops.add("GeGLU", since(29), [](Call& c) { return gated(c, chosen_gelu(c)); });
  ops.add("Shrink", since(9), shrink);
}

} // namespace ingot::translator
