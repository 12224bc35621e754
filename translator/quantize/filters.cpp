#include "quantize/filters.hpp"

namespace ingot::translator::quantizer {

Filters Filters::scaled(const PerChannel& by_input, const PerChannel& by_output) const {
  if (by_input.empty() && by_output.empty()) return *this;
  Filters result{Tensor(DType::f32, weights.sizes()), output_axis, groups};
  float* next = result.weights.elements<float>().data();
  for_each_kernel([&](const Kernel& kernel) {
    const double factor = factor_at(by_input, kernel.input) * factor_at(by_output, kernel.output);
    for (const float weight : kernel.taps) *next++ = float(weight * factor);
  });
  return result;
}

std::optional<Filters> filters_of(const Network& network, const NodeProto& node) {
  const bool is_matrix = is_one_of(node, {"Gemm", "MatMul"});
  if (!is_matrix && !is_one_of(node, {"Conv", "ConvTranspose"})) return std::nullopt;
  const Tensor* weights = network.constant(input_of(node, 1));
  if (weights == nullptr || weights->count() == 0 || (is_matrix ? weights->rank() != 2 : weights->rank() < 3))
    return std::nullopt;
  if (!std::ranges::all_of(weights->elements<float>(), [](float weight) { return std::isfinite(weight); }))
    return std::nullopt;
  const bool has_outputs_first = op_of(node) == "Conv" || integer_attribute(node, "transB", 0) != 0;
  const int64_t groups = integer_attribute(node, "group", 1);
  if (groups < 1 || weights->sizes()[0] % groups != 0 || (groups > 1 && !has_outputs_first)) return std::nullopt;
  return Filters{*weights, has_outputs_first ? 0 : 1, groups};
}

PerChannel reciprocals(PerChannel factors) {
  for (double& factor : factors) factor = 1 / factor;
  return factors;
}

} // namespace ingot::translator::quantizer
