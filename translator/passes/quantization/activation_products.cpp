#include "passes/quantization/activation_products.hpp"

#include <cmath>
#include <unordered_map>

#include "ops/dense/matmul.hpp"
#include "ops/indexing/view.hpp"
#include "ops/integer/integer_batch_matmul.hpp"
#include "ops/integer/integer_conv.hpp"
#include "ops/reduction/softmax.hpp"
#include "passes/quantization/quantized_values.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {

Value integer_batch_matmul(Value product) {
  if (product.operand(0).dim(-1).upper() > deepest_integer_product) return {};
  const std::optional<QuantizedValue> left = quantized_behind(product.operand(0));
  const std::optional<QuantizedValue> right = left ? quantized_behind(product.operand(1)) : std::nullopt;
  if (!left || !right) return {};
  const float factor = left->quantization.scale * right->quantization.scale;
  if (!std::isnormal(factor)) return {};
  // A right matrix that all leading axes share makes those merely more rows.
  Value rows = left->values;
  if (right->values.rank() == 2) rows = reshape(rows, {element_count(rows.shape(), 0, rows.rank() - 1), rows.dim(-1)});
  const IntegerBatchMatMul layer({left->quantization.zero, right->quantization.zero, factor});
  return reshape(product.graph().add(layer, {rows, right->values})[0], product.shape());
}

std::unordered_set<const Node*> float_attention_scores(Graph& graph) {
  struct Trail {
    const Node* product;
    bool passed_softmax;
  };
  std::unordered_map<const Node*, Trail> trails;
  std::unordered_set<const Node*> scores;
  rewrite(graph, [&](Node& node) {
    const bool is_product = node.as<MatMul>() != nullptr;
    const bool is_softmax = node.as<Softmax>() != nullptr;
    const bool continues = is_softmax || node.as<Map>() != nullptr || node.as<ViewPrimitive>() != nullptr;
    for (const Value input : node.inputs) {
      const auto found = trails.find(input.node);
      if (found == trails.end()) continue;
      const Trail trail = found->second;
      if (is_product && trail.passed_softmax) scores.insert(trail.product);
      if (continues) trails.emplace(&node, Trail{trail.product, trail.passed_softmax || is_softmax});
    }
    if (is_product) trails.emplace(&node, Trail{&node, false});
    return std::nullopt;
  });
  return scores;
}

} // namespace ingot::translator
