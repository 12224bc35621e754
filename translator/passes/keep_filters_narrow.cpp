// Rewrites the float convolutions that have quantised filters, so that those need not be stored as float32.
#include <algorithm>

#include "ir/lineage.hpp"
#include "ops/dense/conv.hpp"
#include "ops/integer/block_weights.hpp"
#include "options.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// The scale of each output, if all its weights share one.
std::optional<Tensor> output_scales(const Tensor& scales) {
  const Ints& sizes = scales.sizes();
  const int64_t group_stride = sizes[1] * sizes[2];
  if (scales.strided_copy(sizes, {group_stride, 0, 1}) != scales) return std::nullopt;
  return scales.strided_copy({sizes[0], sizes[2]}, {group_stride, 1}).reshaped({sizes[0] * sizes[2]});
}

/// Convolves with the whole numbers, which `stored` holds exactly, and scales the sums.
Value scale_sums(Value x, const Tensor& integers, DType stored, const Tensor& scales) {
  Graph& graph = x.graph();
  Conv whole = *x.from<Conv>();
  whole.has_bias = false;
  Tensor filters(DType::f32, integers.sizes());
  std::ranges::copy(integers.elements<int16_t>(), filters.elements<float>().begin());
  const Value sums = graph.add(whole, {x.operand(0), add_constant(graph, filters, 0, stored)})[0];
  const Value scaled = sums * graph.add_constant(scales);
  return x.from<Conv>()->has_bias ? scaled + x.operand(2) : scaled;
}

Value with_block_filters(Value x) {
  const std::optional<BlockWeights> weights = block_weights(x.operand(1), BlockForm::compact);
  if (!weights) return {};
  Values inputs = x.node->inputs;
  inputs[1] = x.graph().add(BlockFilters(weights->format), weights->operands)[0];
  return x.graph().add(x.node->primitive, inputs)[0];
}

Value with_narrow_filters(Value x) {
  const auto* conv = x.from<Conv>();
  const std::optional<ScaledIntegers> filters = conv != nullptr ? scaled_integers(x.operand(1)) : std::nullopt;
  if (!filters || filters->integers.count() == 0) return {};
  const auto [least, most] = std::ranges::minmax(filters->integers.elements<int16_t>());
  const bool fits_int8 = least >= INT8_MIN && most <= INT8_MAX;
  const std::optional<Tensor> scales = output_scales(filters->scales);

  // Whole numbers suit every algorithm and need no workspace, but blocks are smaller for 4 bits or with zero points.
  constexpr int64_t few_weights = 1024;
  const bool may_fit_four_bits = least >= -15 && most <= 15;
  const bool prefers_blocks = !scales || ((may_fit_four_bits || !fits_int8) && filters->integers.count() > few_weights);
  if (const Value result = prefers_blocks && conv->groups == 1 ? with_block_filters(x) : Value{}) return result;
  constexpr int most_in_float16 = 2048;
  if (!scales || least < -most_in_float16 || most > most_in_float16) return {};
  return scale_sums(x, filters->integers, fits_int8 ? DType::i8 : DType::f16, *scales);
}

} // namespace

bool keep_filters_narrow(Graph& graph, const Options& options) {
  // Older weight files hold only the products of these weights and their scales, and must still migrate.
  return options.weights != WeightStorage::file && rewrite(graph, value_rule(with_narrow_filters));
}

} // namespace ingot::translator
