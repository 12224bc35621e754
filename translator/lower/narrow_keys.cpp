// Has attention read float16 keys and values where they lie, so that no run widens a whole cache.
#include "ops/dense/attention.hpp"
#include "ops/indexing/view.hpp"
#include "passes/patterns.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {

namespace {

/// The same view of what `x` was widened from, if that is float16.
Value before_widening(Value x) {
  if (x.from<ViewPrimitive>() != nullptr) {
    const Value whole = before_widening(x.operand(0));
    return whole ? x.graph().add(x.node->primitive, {whole})[0] : Value{};
  }
  const auto widened = match(x, MapOp::cast);
  const Value narrow = widened ? widened->front().value : Value{};
  return narrow && narrow.dtype() == DType::f16 && narrow.shape() == x.shape() ? narrow : Value{};
}

} // namespace

bool narrow_keys(Graph& graph, const Options& /*options*/) {
  return rewrite(graph, value_rule([](Value x) {
                   if (x.from<Attention>() == nullptr) return Value{};
                   Values inputs = x.node->inputs;
                   for (const size_t operand : {1, 2}) {
                     if (const Value narrow = before_widening(inputs[operand])) inputs[operand] = narrow;
                   }
                   return inputs != x.node->inputs ? x.graph().add(x.node->primitive, inputs)[0] : Value{};
                 }));
}

} // namespace ingot::translator
