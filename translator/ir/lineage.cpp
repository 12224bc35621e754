#include "ir/lineage.hpp"

#include <algorithm>

#include "ops/source.hpp"

namespace ingot::translator {

Lineage lineage_of(Value constant) {
  const auto* source = constant.from<Constant>();
  return source != nullptr ? source->lineage : 0;
}

Lineage lineage_of(const Primitive& primitive, const Values& constants) {
  if (std::ranges::all_of(constants, [](Value x) { return lineage_of(x) == 0; })) return 0;
  std::string recipe = text("{} {}", primitive.name(), primitive.attributes());
  for (const Value constant : constants) recipe += text(" {}", lineage_of(constant));
  return std::hash<std::string>()(recipe);
}

Value add_constant(Graph& graph, Tensor tensor, Lineage lineage) {
  const Value value = graph.add_constant(tensor);
  if (lineage != 0) value.node->primitive = std::make_shared<Constant>(std::move(tensor), lineage);
  return value;
}

} // namespace ingot::translator
