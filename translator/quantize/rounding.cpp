#include "quantize/rounding.hpp"

namespace ingot::translator::quantizer {
namespace {

/// Its product with the scale of an activation must be a normal float.
constexpr double least_weight_scale = 1e-20;

/// Neighbouring pixels are alike, so the errors of a kernel's taps hurt least if they cancel. Rounds the taps that were
/// nearest to a tie the other way, until they do.
void cancel_errors(std::span<int8_t> values, std::span<float> errors, float scale) {
  float sum = std::accumulate(errors.begin(), errors.end(), 0.0F);
  for (size_t turns = 1; turns < values.size() && std::abs(sum) > 0.6F * scale; ++turns) {
    const auto tap = (sum > 0 ? std::ranges::max_element(errors) : std::ranges::min_element(errors)) - errors.begin();
    const int change = sum > 0 ? -1 : 1;
    if (std::abs(values[tap] + change) > INT8_MAX) return;
    values[tap] = int8_t(values[tap] + change);
    errors[tap] += float(change) * scale;
    sum += float(change) * scale;
  }
}

constexpr int32_t highest_uint4 = 15;

int32_t nearest_uint4(float weight, Quantization quantization) {
  // Truncation rounds down, since the sum is clamped to be positive.
  return int32_t(std::clamp(weight / quantization.scale + float(quantization.zero) + 0.5F, 0.0F, float{highest_uint4}));
}

Quantization best_for_block(std::span<const float> weights, std::span<const double> importance) {
  const auto [lowest, highest] = std::ranges::minmax(weights);
  const Range range{std::min(lowest, 0.0F), std::max(highest, 0.0F)};
  const double full_scale = std::max(range.width() / highest_uint4, least_weight_scale);
  Quantization best{};
  double least = INFINITY;
  for (const double share : {1.0, 0.96, 0.92, 0.88, 0.84, 0.78}) {
    const Quantization candidate{float(share * full_scale), int32_t(std::lround(-range.lowest / full_scale))};
    double loss = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      const double error = candidate.real(nearest_uint4(weights[i], candidate)) - weights[i];
      loss += importance[i] * error * error;
    }
    if (loss < least) std::tie(best, least) = std::pair(candidate, loss);
  }
  return best;
}

} // namespace

RoundedWeights round_to_int8(const Filters& filters, const PerChannel& least_scales) {
  PerChannel least = least_scales;
  least.resize(filters.outputs());
  filters.for_each_kernel([&](const Kernel& kernel) {
    for (const float weight : kernel.taps)
      least[kernel.output] = std::max(least[kernel.output], std::abs(weight) * (1.0 / INT8_MAX));
  });
  for (double& scale : least) scale = std::max(scale, least_weight_scale);

  RoundedWeights rounded{Tensor(DType::i8, filters.weights.sizes()),
                         Tensor::of_reals(least),
                         Tensor(DType::i8, {filters.outputs()}),
                         {.axis = filters.output_axis},
                         filters};
  rounded.errors.weights = Tensor(DType::f32, filters.weights.sizes());
  const std::span<const float> scales = rounded.scales.elements<float>();
  filters.for_each_kernel([&](const Kernel& kernel) {
    const float scale = scales[kernel.output];
    const auto values = rounded.values.elements<int8_t>().subspan(kernel.offset, kernel.taps.size());
    const auto errors = rounded.errors.weights.elements<float>().subspan(kernel.offset, kernel.taps.size());
    for (size_t tap = 0; tap < values.size(); ++tap) {
      values[tap] = int8_t(std::lrint(kernel.taps[tap] / scale));
      errors[tap] = float(values[tap]) * scale - kernel.taps[tap];
    }
    cancel_errors(values, errors, scale);
  });
  return rounded;
}

RoundedWeights round_table_to_int8(const Tensor& table) {
  RoundedWeights rounded = round_to_int8({table.reshaped({1, table.count()})});
  rounded.values = rounded.values.reshaped(table.sizes());
  rounded.scales = rounded.scales.reshaped({});
  rounded.zeros = Tensor(DType::i8, {});
  return rounded;
}

RoundedWeights round_to_int4(const Filters& filters, const PerChannel& importance) {
  const int64_t axis = 1 - filters.output_axis;
  const Ints& sizes = filters.weights.sizes();
  Ints blocks = sizes;
  blocks[axis] = (sizes[axis] + int4_block - 1) / int4_block;
  Tensor zeros(DType::u4, blocks);
  RoundedWeights rounded{Tensor(DType::u4, sizes), Tensor(DType::f32, blocks), zeros, {axis, int4_block}, filters};
  rounded.errors.weights = Tensor(DType::f32, sizes);

  const Ints strides = dense_strides(sizes);
  Ints position(sizes.size());
  std::vector<float> weights;
  for (int64_t block = 0; block < zeros.count(); ++block, advance(position, blocks)) {
    const int64_t channel = position[axis] * int4_block;
    const int64_t first = std::inner_product(position.begin(), position.end(), strides.begin(), int64_t{0}) +
                          (channel - position[axis]) * strides[axis];
    weights.resize(std::min(int4_block, sizes[axis] - channel));
    for (int64_t i = 0; i < std::ssize(weights); ++i)
      weights[i] = filters.weights.elements<float>()[first + i * strides[axis]];
    const Quantization quantization = best_for_block(weights, std::span(importance).subspan(channel));
    rounded.scales.set_real(block, quantization.scale);
    zeros.set_integer(block, quantization.zero);
    for (int64_t i = 0; i < std::ssize(weights); ++i) {
      const int32_t value = nearest_uint4(weights[i], quantization);
      rounded.values.elements<uint8_t>()[first + i * strides[axis]] = uint8_t(value);
      rounded.errors.weights.elements<float>()[first + i * strides[axis]] = quantization.real(value) - weights[i];
    }
  }
  return rounded;
}

PerChannel mean_of_sums(const Filters& filters, const PerChannel& means) {
  PerChannel sums(filters.outputs());
  filters.for_each_kernel([&](const Kernel& kernel) {
    for (const float weight : kernel.taps) sums[kernel.output] += weight * means[kernel.input];
  });
  return sums;
}

PerChannel variance_of_sums(const Filters& filters, const PerChannel& variances) {
  PerChannel sums(filters.outputs());
  filters.for_each_kernel([&](const Kernel& kernel) {
    for (const float weight : kernel.taps) sums[kernel.output] += variances[kernel.input] * weight * weight;
  });
  return sums;
}

void store_rounded(Network& network, const std::string& name, const RoundedWeights& rounded) {
  std::vector<std::string> inputs = {network.add_constant(name + "_quantized", rounded.values),
                                     network.add_constant(name + "_scale", rounded.scales)};
  if (rounded.zeros) inputs.push_back(network.add_constant(name + "_zero_point", *rounded.zeros));
  NodeProto& node = network.add_node("DequantizeLinear", inputs, name + "_DequantizeLinear");
  node.set_output(0, name);
  if (rounded.scales.rank() > 0) set_attribute(node, "axis", rounded.granularity.axis);
  if (rounded.granularity.block > 0) set_attribute(node, "block_size", rounded.granularity.block);
  network.constants.erase(name);
}

} // namespace ingot::translator::quantizer
