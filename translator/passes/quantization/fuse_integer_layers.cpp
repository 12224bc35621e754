// Hands additions and clamps of codes to the integer layer before them, and chooses the kernels for --optimize size.
#include <algorithm>
#include <cmath>

#include "ops/integer/integer_conv.hpp"
#include "passes/rewriter.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

const IntegerConv* sole_producer(Value x) {
  const auto* layer = x.from<IntegerConv>();
  return layer != nullptr && x.uses() == 1 && layer->dtype == DType::i8 && !layer->residual ? layer : nullptr;
}

Value fuse_clamp(Value x, const Lookup& lookup) {
  const IntegerConv* producer = sole_producer(x.operand(0));
  if (producer == nullptr || x.dtype() != DType::i8) return {};
  IntegerConv layer = *producer;
  layer.codes.lowest = static_cast<int32_t>(lookup.of(producer->codes.lowest));
  layer.codes.highest = static_cast<int32_t>(lookup.of(producer->codes.highest));
  if (layer.codes.lowest < producer->codes.lowest || layer.codes.highest > producer->codes.highest) return {};
  for (int32_t code = producer->codes.lowest; code <= producer->codes.highest; ++code) {
    if (lookup.of(code) != std::min(std::max(code, layer.codes.lowest), layer.codes.highest)) return {};
  }
  return x.graph().add(layer, x.operand(0).node->inputs)[0];
}

Value fuse_addition(Value x, const IntegerAdd& add) {
  // The layer moves to the addition's position and keeps its input alive until then, so prefer the smaller input.
  std::optional<size_t> side;
  const auto input_bytes = [&](size_t of) { return max_bytes(x.operand(of).operand(0).type()); };
  for (size_t i = 0; i < (add.repeats_row ? 1U : 2U); ++i) {
    const IntegerConv* producer = sole_producer(x.operand(i));
    if (producer != nullptr && !producer->is_depthwise() && (!side || input_bytes(i) <= input_bytes(*side))) side = i;
  }
  if (!side) return {};
  IntegerConv layer = *x.operand(*side).from<IntegerConv>();
  Addition addition = add.addition;
  if (*side == 1) std::swap(addition.left, addition.right);
  layer.residual = addition;
  Values inputs = x.operand(*side).node->inputs;
  inputs.push_back(x.operand(1 - *side));
  return x.graph().add(layer, inputs)[0];
}

Value fuse_into_layer(Value x) {
  if (const auto* lookup = x.from<Lookup>()) return fuse_clamp(x, *lookup);
  const auto* add = x.from<IntegerAdd>();
  return add != nullptr ? fuse_addition(x, *add) : Value{};
}

/// The compact kernels take weights with at most one zero point, and keep a bias and its scale in 32 bits each.
bool fits_micro_kernels(const IntegerConv& layer, DType input) {
  if (input != DType::i8 || layer.dtype != DType::i8 || !layer.input_zero) return false;
  const auto [least, most] = std::ranges::minmax(layer.weights.elements<int16_t>());
  if (most - least > 255 || most > 254) return false;
  for (int64_t output = 0; output < layer.outputs(); ++output) {
    const auto [lowest, highest] = std::ranges::minmax(layer.filter(output));
    if (lowest == 0 && highest == 0) continue;
    const double scale = std::abs(layer.scales[output]);
    const double largest_sum =
        std::abs(layer.biases[output]) / scale + 255.0 * 255 * static_cast<double>(layer.depth());
    if (scale < 0x1p-24 || scale > 0.499 || largest_sum >= 0x1p31) return false;
  }
  return true;
}

Value compacted(Value x) {
  const auto* found = x.from<IntegerConv>();
  if (found == nullptr || found->compact || !fits_micro_kernels(*found, x.operand(0).dtype())) return {};
  IntegerConv layer = *found;
  layer.compact = true;
  return x.graph().add(layer, x.node->inputs)[0];
}

} // namespace

bool fuse_integer_layers(Graph& graph, const Options& options) {
  const bool fused = rewrite(graph, value_rule(fuse_into_layer));
  return (target_of(options).integer_kernels == IntegerKernels::micro && rewrite(graph, value_rule(compacted))) ||
         fused;
}

} // namespace ingot::translator
