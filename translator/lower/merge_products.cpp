// Computes products that share their left operand as one: the queries, keys and values of attention, and narrow
// siblings that fill a vector only together.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "ir/lineage.hpp"
#include "lower/layers/dense.hpp"
#include "passes/rewriter.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

/// What remains of a sibling once the rewriter has dropped its node.
struct Part {
  PanelMatMul product;
  Tensor panels;
  Tensor bias;
  Lineage lineage;
  DType stored;
};

struct Family {
  std::vector<Part> parts;
  Value merged;
};

struct Member {
  std::shared_ptr<Family> family;
  int64_t first_column;
};

bool can_merge(const Node& node) {
  const auto* product = node.as<PanelMatMul>();
  const auto is_constant = [](Value x) { return x.constant() != nullptr; };
  return product != nullptr && product->shares_right(node) && product->epilogue.operand_count() == 0 &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_constant);
}

/// The readers then get strided parts, and some copy them, so there has to be a gain.
bool is_worth_merging(const std::vector<const Node*>& siblings) {
  int64_t columns = 0;
  int64_t panels = 0;
  bool alike = siblings.size() == 3;
  for (const Node* node : siblings) {
    columns += node->as<PanelMatMul>()->weight_layout.columns;
    panels += node->inputs[1].dim(0).value();
    alike &= node->types == siblings[0]->types && node->as<PanelMatMul>()->epilogue.empty();
  }
  return alike || 4 * ((columns + panel_width - 1) / panel_width) <= 3 * panels;
}

void find_members(const Graph& graph, std::map<const Node*, Member>& members) {
  std::unordered_map<Value, std::map<std::string, std::vector<const Node*>>, ValueHash> by_left;
  for (const auto& node : graph.nodes()) {
    for (const Graph* body : node->primitive->bodies()) find_members(*body, members);
    if (can_merge(*node))
      by_left[node->inputs[0]][node->as<PanelMatMul>()->epilogue.attributes()].push_back(node.get());
  }
  for (const auto& [left, by_epilogue] : by_left) {
    for (const auto& [epilogue, siblings] : by_epilogue) {
      if (!is_worth_merging(siblings)) continue;
      const auto family = std::make_shared<Family>();
      int64_t column = 0;
      for (const Node* node : siblings) {
        const PanelMatMul& product = *node->as<PanelMatMul>();
        const Tensor bias =
            product.has_bias ? *node->inputs[2].constant() : Tensor(DType::f32, {product.weight_layout.columns});
        family->parts.push_back({product, *node->inputs[1].constant(), bias,
                                 lineage_of(product, {node->inputs.begin() + 1, node->inputs.end()}),
                                 stored_type(node->inputs[1])});
        members[node] = {family, column};
        column += product.weight_layout.columns;
      }
    }
  }
}

Value merge(Value left, const std::vector<Part>& parts) {
  Graph& graph = left.graph();
  MatMul product = parts[0].product;
  Values matrices;
  Values biases;
  for (const Part& part : parts) {
    matrices.push_back(add_constant(graph, part.product.weight_layout.unpack(part.panels), part.lineage, part.stored));
    biases.push_back(add_constant(graph, part.bias, part.lineage));
    product.has_bias |= part.product.has_bias;
  }
  const Value right = concat(matrices, 1);
  Values inputs{left, right};
  if (product.has_bias) inputs.push_back(concat(biases, 0));
  return add_packed(PanelMatMul(product, {right.dim(1).value()}), inputs)[0];
}

} // namespace

bool merge_products(Graph& graph, const Options& options) {
  if (target_of(options).minimizes_ram) return false;
  std::map<const Node*, Member> members;
  find_members(graph, members);
  return rewrite(graph, value_rule([&](Value result) {
                   const auto member = members.extract(result.node);
                   if (member.empty()) return Value{};
                   Family& family = *member.mapped().family;
                   if (!family.merged) family.merged = merge(result.operand(0), family.parts);
                   return slice(family.merged, -1, member.mapped().first_column, result.dim(-1));
                 }));
}

} // namespace ingot::translator
