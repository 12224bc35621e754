#include "quantize/use_def.hpp"

namespace ingot::translator::quantizer {

UseDef::UseDef(const Network& network, const Options& options) : visible_(network.visible) {
  const auto is_given = [&](const std::string& name) {
    return options.constants.contains(name) || std::ranges::count(options.inputs, name) > 0;
  };
  const std::vector<const NodeProto*> order = needed_nodes(network.nodes, chosen_outputs(network, options), is_given);
  const std::set<const NodeProto*> needed(order.begin(), order.end());
  for (int i = 0; i < network.nodes.size(); ++i) {
    for (const std::string_view name : names_read(network.nodes[i])) readers_[std::string(name)].insert(i);
    if (!needed.contains(&network.nodes[i])) continue;
    selected_.push_back(i);
    for (const std::string& name : network.nodes[i].output()) {
      if (!name.empty() && !is_given(name)) writers_[name] = i;
    }
  }
}

std::optional<int> UseDef::writer(const std::string& name) const {
  const auto found = writers_.find(name);
  return found != writers_.end() ? std::optional(found->second) : std::nullopt;
}

const std::set<int>& UseDef::readers(const std::string& name) const {
  static const std::set<int> none;
  const auto found = readers_.find(name);
  return found != readers_.end() ? found->second : none;
}

std::optional<int> UseDef::sole_reader(const std::string& name) const {
  const std::set<int>& all = readers(name);
  if (all.size() != 1 || visible_.contains(name) || !is_selected(*all.begin())) return std::nullopt;
  return *all.begin();
}

std::vector<std::string> chosen_outputs(const Network& network, const Options& options) {
  if (!options.outputs.empty()) return options.outputs;
  std::vector<std::string> names;
  for (const onnx::ValueInfoProto& output : network.shell.graph().output()) names.push_back(output.name());
  return names;
}

InferredShapes infer_shapes(const Network& network, const Options& options) {
  const UseDef use_def(network, options);
  Options everything = options;
  everything.outputs = chosen_outputs(network, options);
  const std::set<std::string> chosen(everything.outputs.begin(), everything.outputs.end());
  for (const int node : use_def.selected()) {
    for (const std::string& name : network.nodes[node].output()) {
      if (use_def.writer(name) && !use_def.readers(name).empty() && !chosen.contains(name))
        everything.outputs.push_back(name);
    }
  }
  const Model model = import_model(to_source(network), everything);

  InferredShapes inferred;
  for (const Port& port : model.inputs) {
    if (port.part == Port::Part::tensor) inferred.types.emplace(port.name, port.type);
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    if (model.outputs[i].part == Port::Part::tensor && model.graph->outputs()[i].constant() == nullptr)
      inferred.types.emplace(model.outputs[i].name, model.outputs[i].type);
  }
  for (const std::unique_ptr<Node>& node : model.graph->nodes())
    inferred.multiply_adds += double(node->primitive->multiply_adds(*node).upper());
  return inferred;
}

} // namespace ingot::translator::quantizer
