// For --precision bfloat16: rounds both factors of each product that gains from it, once layers have been fused.
#include <unordered_map>

#include "lower/layers/bfloat16.hpp"
#include "passes/rewriter.hpp"
#include "target/conv_cost.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

bool gains(const Node& node, int64_t channels) {
  const Value weights = node.inputs[1];
  if (weights.constant() == nullptr || weights.dtype() != DType::f32) return false;
  return gains_from_bfloat16({.channels = channels,
                              .depth = weights.dim(-2).value(),
                              .inputs = element_count(node.inputs[0].shape()).upper(),
                              .multiply_adds = node.primitive->multiply_adds(node).upper()});
}

/// Rounds each tensor once, however many layers read it.
class Rounder {
public:
  Value operator()(Value x) {
    if (const auto* product = x.from<PanelMatMul>(); product != nullptr && x.operand(0).dim(-1).is_constant()) {
      if (gains(*x.node, x.operand(0).dim(-1).value()))
        return add(PairMatMul(*product, {product->weight_layout.columns}), x);
    } else if (const auto* conv = x.from<DirectConv>(); conv != nullptr && !conv->has_gaps) {
      if (gains(*x.node, x.operand(0).dim(-1).value() / conv->groups))
        return add(PairConv(*conv, {conv->weight_layout.columns}), x);
    }
    return {};
  }

private:
  template <class Layer> Value add(Layer layer, Value x) {
    Values inputs = x.node->inputs;
    Value& rounded = rounded_[inputs[0]];
    if (!rounded) rounded = cast(inputs[0], DType::bf16);
    inputs[0] = rounded;
    inputs[1] = PairPanels::from_panels(inputs[1]);
    return x.graph().add(std::move(layer), inputs)[0];
  }

  std::unordered_map<Value, Value, ValueHash> rounded_;
};

template <class Layer> Value with_rounded_result(Value sums) {
  if (sums.from<Layer>() == nullptr) return {};
  Layer layer = *sums.from<Layer>();
  layer.result = DType::bf16;
  return sums.graph().add(std::move(layer), sums.node->inputs)[0];
}

/// A layer whose only reader rounds its result stores it rounded.
Value round_when_storing(Value x) {
  const auto* map = x.from<Map>();
  if (map == nullptr || x.dtype() != DType::bf16 || map->program.size() != 2 || map->program[1].op != MapOp::cast)
    return {};
  const Value sums = x.operand(0);
  if (sums.uses() != 1) return {};
  const Value product = with_rounded_result<PairMatMul>(sums);
  return product ? product : with_rounded_result<PairConv>(sums);
}

} // namespace

bool multiply_in_bfloat16(Graph& graph, const Options& options) {
  if (!target_of(options).multiplies_bfloat16 || !rewrite(graph, value_rule(Rounder()))) return false;
  rewrite(graph, value_rule(round_when_storing));
  return true;
}

} // namespace ingot::translator
