// Hands additions and clamps to the integer layer before them.
#include <algorithm>

#include "ops/integer/integer_conv.hpp"
#include "ops/integer/integer_elementwise.hpp"
#include "passes/rewriter.hpp"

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
  layer.result.lowest = static_cast<int32_t>(lookup.of(producer->result.lowest));
  layer.result.highest = static_cast<int32_t>(lookup.of(producer->result.highest));
  if (layer.result.lowest < producer->result.lowest || layer.result.highest > producer->result.highest) return {};
  for (int32_t value = producer->result.lowest; value <= producer->result.highest; ++value) {
    if (lookup.of(value) != std::min(std::max(value, layer.result.lowest), layer.result.highest)) return {};
  }
  return x.graph().add(layer, x.operand(0).node->inputs)[0];
}

bool takes_residual(Value x, Value other) {
  const IntegerConv* layer = sole_producer(x);
  if (layer == nullptr || layer->is_depthwise() || layer->window.transposed) return false;
  return other.shape() == x.shape() || (other.dim(-1) == x.dim(-1) && element_count(other.shape()) == x.dim(-1));
}

Value fuse_addition(Value x, const IntegerAdd& add) {
  // The layer moves to the addition's position and keeps its input alive until then, so prefer the smaller input.
  std::optional<size_t> side;
  const auto input_bytes = [&](size_t of) { return max_bytes(x.operand(of).operand(0).type()); };
  for (size_t i = 0; i < 2; ++i) {
    if (takes_residual(x.operand(i), x.operand(1 - i)) && (!side || input_bytes(i) <= input_bytes(*side))) side = i;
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

} // namespace

bool fuse_integer_layers(Graph& graph, const Options& /*options*/) {
  return rewrite(graph, value_rule(fuse_into_layer));
}

} // namespace ingot::translator
