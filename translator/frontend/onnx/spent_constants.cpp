#include "frontend/onnx/spent_constants.hpp"

#include <unordered_set>

#include "ops/source.hpp"

namespace ingot::translator {

SpentConstants::SpentConstants(Graph& graph, std::vector<const Names*> names,
                               const std::vector<const onnx::NodeProto*>& order,
                               const std::vector<std::string>& outputs)
    : graph_(graph), names_(std::move(names)), nodes_seen_(graph.nodes().size()) {
  for (size_t i = 0; i < order.size(); ++i) {
    for (const std::string_view name : names_read(*order[i])) needed_until_[name] = i + 1;
  }
  for (const std::string& name : outputs) needed_until_[name] = SIZE_MAX;
}

void SpentConstants::release() {
  ++done_;
  for (; nodes_seen_ < graph_.nodes().size(); ++nodes_seen_) {
    Node& node = *graph_.nodes()[nodes_seen_];
    if (const auto* constant = node.as<Constant>()) {
      constants_.push_back(&node);
      new_bytes_ += constant->tensor.byte_count();
    }
  }
  // Waiting for some bytes for each thing to look at keeps the time linear.
  auto things = std::ssize(constants_);
  for (const Names* names : names_) things += std::ssize(*names);
  if (new_bytes_ < (1 << 22) + 256 * things) return;
  new_bytes_ = 0;

  std::unordered_set<const Node*> named;
  for (const Names* names : names_) {
    for (const auto& [name, datum] : *names) {
      const auto needed = needed_until_.find(name);
      if (names == names_[0] && (needed == needed_until_.end() || needed->second <= done_)) continue;
      for (const Value part : datum.parts) named.insert(part.node);
    }
  }
  std::erase_if(constants_, [&](Node* node) {
    if (named.contains(node)) return false;
    if (node->uses[0] == 0) node->primitive = std::make_shared<Constant>(Tensor());
    return true;
  });
}

} // namespace ingot::translator
