// Computes equal things once. Like any sweep, this also drops what nothing reads.
#include <unordered_map>

#include "ops/sizes.hpp"
#include "ops/source.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

bool can_merge(const Node& node) {
  return node.primitive->bodies().empty() && (!node.primitive->has_effect() || node.as<Check>() != nullptr);
}

size_t hash_of(const Node& node) {
  if (const auto* constant = node.as<Constant>())
    return constant->tensor.hash() ^ constant->lineage ^ std::hash<Graph*>()(node.graph);
  size_t hash = std::hash<std::string>()(node.primitive->attributes()) ^ std::hash<Graph*>()(node.graph);
  for (const Value input : node.inputs) hash = hash * 31 + ValueHash()(input);
  return hash;
}

bool are_equal(const Node& a, const Node& b) {
  if (a.graph != b.graph || a.primitive->name() != b.primitive->name() || a.inputs != b.inputs || a.types != b.types)
    return false;
  if (const auto* constant = a.as<Constant>()) {
    const Constant& other = *b.as<Constant>();
    return constant->lineage == other.lineage && constant->stored == other.stored && constant->tensor == other.tensor;
  }
  return a.primitive->attributes() == b.primitive->attributes();
}

} // namespace

bool merge_duplicates(Graph& graph, const Options& /*options*/) {
  std::unordered_multimap<size_t, Node*> seen;
  return rewrite(graph, [&](Node& node) -> std::optional<Values> {
    if (!can_merge(node)) return std::nullopt;
    const size_t hash = hash_of(node);
    for (auto [earlier, end] = seen.equal_range(hash); earlier != end; ++earlier) {
      if (are_equal(*earlier->second, node)) return earlier->second->outputs();
    }
    seen.emplace(hash, &node);
    return std::nullopt;
  });
}

} // namespace ingot::translator
