// Applies one rule to every node of a graph and of its bodies.
#pragma once

#include "ir/builder.hpp"

namespace ingot::translator {

struct Options;

/// Sees one node, whose operands have been rewritten already, and looks backwards from it. It builds a replacement for
/// each output with the ordinary builders, or returns nothing. Use counts are current, whatever it builds and then
/// leaves unused is dropped, and the new nodes inherit the origins of all that they replace.
using RewriteRule = std::function<std::optional<Values>(Node&)>;

/// One sweep in the order of execution, in which new nodes are not visited. Tells whether the rule applied.
bool rewrite(Graph& graph, const RewriteRule& rule);

/// Sweeps until the rule no longer applies.
bool rewrite_repeatedly(Graph& graph, const RewriteRule& rule);

/// Drops the nodes that nothing reads, as every sweep does.
void drop_unused(Graph& graph);

/// Puts all nodes of a graph in another order, in which each still follows its operands.
void reorder(Graph& graph, const std::vector<Node*>& order);

/// For a rule on nodes with one output, which returns no value to decline.
inline RewriteRule value_rule(std::function<Value(Value)> rule) {
  return [rule = std::move(rule)](Node& node) -> std::optional<Values> {
    const Value replacement = node.types.size() == 1 ? rule(node.output()) : Value{};
    return replacement ? std::optional(Values{replacement}) : std::nullopt;
  };
}

} // namespace ingot::translator
