#include "ir/printer.hpp"

#include <unordered_map>

namespace ingot::translator {
namespace {

std::string print(const Graph& graph, const std::string& indent) {
  std::unordered_map<Value, size_t, ValueHash> numbers;
  const auto names = [&](const Values& values) {
    std::vector<std::string> parts;
    for (const Value value : values) parts.push_back(text("%{}", numbers.emplace(value, numbers.size()).first->second));
    return join(parts);
  };

  std::string result = text("{}graph({})\n", indent, names(graph.inputs()));
  for (const auto& node : graph.nodes()) {
    std::vector<std::string> types;
    for (const Type& type : node->types) types.push_back(to_string(type));
    const std::string attributes = node->primitive->attributes();
    result += text("{}  {} = {}{}({}) : {}\n", indent, names(node->outputs()), node->primitive->name(),
                   attributes.empty() ? "" : "{" + attributes + "}", names(node->inputs), join(types));
    for (const Graph* body : node->primitive->bodies()) result += print(*body, indent + "    ");
  }
  return result + text("{}  return {}\n", indent, names(graph.outputs()));
}

} // namespace

std::string to_string(const Graph& graph) { return print(graph, ""); }

} // namespace ingot::translator
