// Turns the quantisation that no integer layer took over into maps and float constants.
#include <algorithm>

#include "ir/evaluator.hpp"
#include "ops/integer/integer_ops.hpp"
#include "ops/integer/quantize.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// A change between int8 and uint8 after a Quantize only moves its zero point.
Value absorb_sign_change(Value x) {
  const auto* lookup = x.from<Lookup>();
  const auto* quantize = lookup != nullptr ? x.operand(0).from<Quantize>() : nullptr;
  if (quantize == nullptr || x.operand(0).uses() > 1 || !lookup->only_changes_sign(quantize->dtype)) return {};
  Quantization quantization = quantize->quantization;
  quantization.zero += static_cast<int32_t>(lowest_integer(x.dtype()) - lowest_integer(quantize->dtype));
  return x.graph().add(Quantize(quantization, x.dtype()), {x.operand(0).operand(0)})[0];
}

Value lowered(Value x) {
  Graph& graph = x.graph();
  const auto number = [&](double value) { return scalar(graph, value, DType::f32); };
  if (const auto* quantize = x.from<Quantize>()) {
    const auto [scale, zero] = quantize->quantization;
    return quantize_plainly(x.operand(0), number(scale), number(zero), x.dtype());
  }
  if (const auto* dequantize = x.from<Dequantize>()) {
    return dequantize_plainly(x.operand(0), number(dequantize->quantization.scale),
                              number(dequantize->quantization.zero));
  }
  if (const auto* constant = x.from<QuantizedConstant>()) {
    Bindings none;
    return graph.add_constant(evaluate(*constant, {}, {x.type()}, none)[0]);
  }
  // What has been waiting for such a constant folds now.
  const bool can_fold = !x.node->inputs.empty() && x.node->primitive->can_fold() &&
                        x.node->primitive->bodies().empty() && !x.node->primitive->has_effect() &&
                        std::ranges::all_of(x.node->inputs, [](Value input) { return input.constant() != nullptr; });
  const Value folded = can_fold ? graph.add(x.node->primitive, x.node->inputs)[0] : Value{};
  return folded && folded.constant() != nullptr ? folded : Value{};
}

} // namespace

bool expand_quantization(Graph& graph, const Options& /*options*/) {
  const bool absorbed = rewrite(graph, value_rule(absorb_sign_change));
  return rewrite(graph, value_rule(lowered)) || absorbed;
}

} // namespace ingot::translator
