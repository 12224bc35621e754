// Which nodes of an ONNX graph are needed, and an order for them.
#include <queue>
#include <unordered_set>

#include "frontend/onnx/scope.hpp"

namespace ingot::translator {
namespace {

using Names = std::vector<std::string_view>;

void add_outer_names(const onnx::GraphProto& graph, Names& outer) {
  std::unordered_set<std::string_view> own;
  for (const auto& input : graph.input()) own.insert(input.name());
  for (const auto& tensor : graph.initializer()) own.insert(tensor.name());
  for (const auto& tensor : graph.sparse_initializer()) own.insert(tensor.values().name());
  for (const auto& node : graph.node()) own.insert(node.output().begin(), node.output().end());
  const auto read = [&](std::string_view name) {
    if (own.insert(name).second) outer.push_back(name);
  };
  for (const auto& node : graph.node()) {
    for (const std::string_view name : names_read(node)) read(name);
  }
  for (const auto& output : graph.output()) read(output.name());
}

} // namespace

Names names_read(const onnx::NodeProto& node) {
  Names names(node.input().begin(), node.input().end());
  for (const auto& attribute : node.attribute()) {
    if (attribute.has_g()) add_outer_names(attribute.g(), names);
  }
  return names;
}

std::vector<const onnx::NodeProto*> needed_nodes(const Nodes& nodes, const std::vector<std::string>& outputs,
                                                 const std::function<bool(const std::string&)>& is_given) {
  std::unordered_map<std::string_view, int> producers;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].output()) {
      if (name.empty() || is_given(name)) continue;
      if (const auto [other, is_new] = producers.emplace(name, i); !is_new) {
        fail("{} and {} both write {}", describe(nodes[other->second]), describe(nodes[i]), quoted_name(name));
      }
    }
  }

  std::vector<int> needed;
  std::vector<bool> is_needed(nodes.size());
  std::vector<int> waiting_for(nodes.size());
  std::vector<std::vector<int>> readers(nodes.size());
  const auto need = [&](std::string_view name, std::optional<int> reader) {
    const auto producer = producers.find(name);
    if (producer == producers.end()) return;
    if (!is_needed[producer->second]) needed.push_back(producer->second);
    is_needed[producer->second] = true;
    if (!reader) return;
    ++waiting_for[*reader];
    readers[producer->second].push_back(*reader);
  };
  for (const std::string& name : outputs) need(name, std::nullopt);
  for (size_t next = 0; next < needed.size();) {
    const int reader = needed[next++];
    for (const std::string_view name : names_read(nodes[reader])) need(name, reader);
  }

  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (const int i : needed) {
    if (waiting_for[i] == 0) ready.push(i);
  }
  std::vector<const onnx::NodeProto*> order;
  while (!ready.empty()) {
    const int i = ready.top();
    ready.pop();
    order.push_back(&nodes[i]);
    for (const int reader : readers[i]) {
      if (--waiting_for[reader] == 0) ready.push(reader);
    }
  }
  if (order.size() < needed.size()) {
    const int stuck = *std::find_if(needed.rbegin(), needed.rend(), [&](int i) { return waiting_for[i] > 0; });
    fail("the graph has a cycle, which {} waits for; export the model again", describe(nodes[stuck]));
  }
  return order;
}

} // namespace ingot::translator
