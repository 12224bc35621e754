#include "passes/rewriter.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

#include "ops/indexing/view.hpp"
#include "ops/source.hpp"

namespace ingot::translator {

/// A node that has been dropped has no primitive. It stays in the list until the sweep ends.
class Rewriter {
public:
  Rewriter(Graph& graph, const RewriteRule& rule) : graph_(graph), rule_(rule) {}

  bool sweep() {
    drop_unused_from(0);
    bool changed = false;
    std::vector<std::unique_ptr<Node>> waiting = std::exchange(graph_.nodes_, {});
    graph_.nodes_.reserve(waiting.size());
    for (std::unique_ptr<Node>& next : waiting) {
      Node& node = *graph_.nodes_.emplace_back(std::move(next));
      if (node.primitive == nullptr) continue;
      follow_replacements(node.inputs);
      for (Graph* body : node.primitive->bodies()) changed |= rewrite(*body, rule_);
      changed |= apply(node);
    }
    follow_replacements(graph_.outputs_);
    std::erase_if(graph_.nodes_, [](const std::unique_ptr<Node>& node) { return node->primitive == nullptr; });
    return changed;
  }

  static void reorder(Graph& graph, const std::vector<Node*>& order) {
    std::unordered_map<const Node*, size_t> positions;
    for (const Node* node : order) positions.emplace(node, positions.size());
    std::ranges::sort(graph.nodes_, {}, [&](const std::unique_ptr<Node>& node) { return positions.at(node.get()); });
  }

private:
  static bool computes(const Node& node) {
    return node.as<ViewPrimitive>() == nullptr && node.as<Constant>() == nullptr;
  }

  static bool is_unused(const Node& node) {
    return node.primitive != nullptr && !is_read(node) && !node.primitive->has_effect();
  }

  void follow_replacements(Values& values) const {
    for (Value& value : values) {
      if (const auto found = replacements_.find(value); found != replacements_.end()) value = found->second;
    }
  }

  /// Drops a node and all that only it used. Gives their origins, the latest first.
  static std::vector<Origin> drop(Node& first) {
    std::vector<Origin> origins;
    for (std::vector<Node*> pending{&first}; !pending.empty();) {
      Node& node = *pending.back();
      pending.pop_back();
      if (node.primitive == nullptr) continue;
      if (computes(node)) origins.insert(origins.end(), node.origins.rbegin(), node.origins.rend());
      node.primitive = nullptr;
      for (const Value input : std::exchange(node.inputs, {})) {
        --input.node->uses[input.index];
        if (is_unused(*input.node)) pending.push_back(input.node);
      }
    }
    return origins;
  }

  void drop_unused_from(size_t first) {
    for (size_t i = graph_.nodes_.size(); i-- > first;) {
      if (is_unused(*graph_.nodes_[i])) drop(*graph_.nodes_[i]);
    }
  }

  void credit(size_t first_new, const std::vector<Origin>& given, const std::vector<Origin>& latest_first) {
    std::vector<Origin> origins;
    std::set<std::pair<std::string_view, std::string_view>> seen;
    for (const Origin& origin : latest_first | std::views::reverse) {
      if (seen.emplace(origin.name, origin.op).second) origins.push_back(origin);
    }
    // A layer that absorbs a long chain would copy the whole list for each link, so it keeps the two ends.
    constexpr int64_t at_each_end = 48;
    if (std::ssize(origins) > 2 * at_each_end)
      origins.erase(origins.begin() + at_each_end, origins.end() - at_each_end);
    for (size_t i = first_new; i < graph_.nodes_.size() && !origins.empty(); ++i) {
      Node& node = *graph_.nodes_[i];
      // A rule that set the origins itself knows better.
      if (node.primitive != nullptr && computes(node) && node.origins == given) node.origins = origins;
    }
  }

  bool apply(Node& node) {
    const size_t first_new = graph_.nodes_.size();
    graph_.current_origins = node.origins;
    const std::optional<Values> results = rule_(node);
    if (!results || (!results->empty() && *results == node.outputs())) {
      drop_unused_from(first_new);
      return false;
    }
    for (size_t i = 0; i < node.types.size(); ++i) {
      if (node.uses[i] == 0) continue;
      const Value result = results->at(i);
      if (result.type() != node.types[i]) {
        throw std::logic_error(text("a pass turned {} {} into {}", node.primitive->name(), to_string(node.types[i]),
                                    to_string(result.type())));
      }
      result.node->uses[result.index] += std::exchange(node.uses[i], 0);
      replacements_[node.output(i)] = result;
    }
    drop_unused_from(first_new);
    if (is_read(node))
      throw std::logic_error(text("a pass replaced {} with something that reads it", node.primitive->name()));
    credit(first_new, node.origins, drop(node));
    return true;
  }

  static bool is_read(const Node& node) {
    return std::any_of(node.uses.begin(), node.uses.end(), [](int64_t uses) { return uses > 0; });
  }

  Graph& graph_;
  const RewriteRule& rule_;
  std::unordered_map<Value, Value, ValueHash> replacements_;
};

bool rewrite(Graph& graph, const RewriteRule& rule) { return Rewriter(graph, rule).sweep(); }

void drop_unused(Graph& graph) {
  rewrite(graph, [](Node& /*node*/) { return std::nullopt; });
}

void reorder(Graph& graph, const std::vector<Node*>& order) { Rewriter::reorder(graph, order); }

bool rewrite_repeatedly(Graph& graph, const RewriteRule& rule) {
  // A sweep carries a change through the whole graph, so few are needed; this only stops rules that undo each other.
  constexpr int most_sweeps = 16;
  int sweeps = 0;
  while (sweeps < most_sweeps && rewrite(graph, rule)) ++sweeps;
  return sweeps > 0;
}

} // namespace ingot::translator
