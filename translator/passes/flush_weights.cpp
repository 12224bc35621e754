// Weight decay leaves denormal numbers in trained layers, and some processors multiply by those many times slower.
#include <algorithm>
#include <cmath>

#include "ir/lineage.hpp"
#include "ops/dense/conv.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/dense/recurrent.hpp"
#include "passes/rewriter.hpp"
#include "passes/underflow.hpp"

namespace ingot::translator {
namespace {

bool is_denormal(float x) { return std::fpclassify(x) == FP_SUBNORMAL; }

Value flushed(Value x, Value activations) {
  const Tensor* weights = x.constant();
  if (weights == nullptr || x.dtype() != DType::f32 || std::ranges::none_of(weights->elements<float>(), is_denormal))
    return x;
  if (!tolerates_underflow(activations, *weights)) return x;
  Tensor result(DType::f32, weights->sizes());
  std::ranges::replace_copy_if(weights->elements<float>(), result.elements<float>().begin(), is_denormal, 0.0F);
  return add_constant(x.graph(), std::move(result), lineage_of(x), stored_type(x));
}

std::optional<Values> flush_operands(Node& node) {
  if (node.types.empty()) return std::nullopt;
  const Value result = node.output();
  if (!result.from<Conv>() && !result.from<MatMul>() && !result.from<Recurrent>()) return std::nullopt;
  Values inputs = node.inputs;
  const Value activations = inputs[inputs[0].constant() != nullptr ? 1 : 0];
  for (Value& input : inputs) input = flushed(input, activations);
  if (inputs == node.inputs) return std::nullopt;
  return result.graph().add(node.primitive, inputs);
}

} // namespace

bool flush_weights(Graph& graph, const Options& /*options*/) { return rewrite(graph, flush_operands); }

} // namespace ingot::translator
