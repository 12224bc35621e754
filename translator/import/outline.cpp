#include "import/outline.hpp"

#include <algorithm>
#include <set>

#include <onnx/onnx_pb.h>

namespace ingot::translator {
namespace {

void add_names_read(const onnx::NodeProto& node, std::vector<std::string>& names) {
  names.insert(names.end(), node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const onnx::NodeProto& inner : attribute.g().node()) add_names_read(inner, names);
    for (const onnx::ValueInfoProto& output : attribute.g().output()) names.push_back(output.name());
  }
}

} // namespace

std::vector<NodeOutline> outline(const Source& source) {
  std::vector<NodeOutline> waiting;
  std::set<std::string> unmade;
  for (const onnx::NodeProto& node : source.proto->graph().node()) {
    waiting.push_back({node.name(), node.op_type(), {}, {node.output().begin(), node.output().end()}});
    add_names_read(node, waiting.back().inputs);
    std::erase(waiting.back().outputs, "");
    unmade.insert(waiting.back().outputs.begin(), waiting.back().outputs.end());
  }
  std::set<std::string> variable;
  for (const Declaration& input : declared_inputs(source)) variable.insert(input.name);

  // One sweep takes all nodes, unless the file has them out of order.
  std::vector<NodeOutline> ordered;
  const auto take_if_ready = [&](const NodeOutline& node) {
    const auto reads = [&](const std::set<std::string>& names) {
      return std::ranges::any_of(node.inputs, [&](const std::string& name) { return names.contains(name); });
    };
    if (reads(unmade)) return false;
    for (const std::string& name : node.outputs) unmade.erase(name);
    if (reads(variable)) {
      variable.insert(node.outputs.begin(), node.outputs.end());
      ordered.push_back(node);
    }
    return true;
  };
  while (std::erase_if(waiting, take_if_ready) > 0) continue;
  return ordered;
}

std::string serialize_with_outputs(const Source& source, const std::vector<std::string>& outputs) {
  const std::vector<Declaration> declared = declared_outputs(source);
  onnx::ModelProto additions;
  for (const std::string& name : outputs) {
    if (std::ranges::count(declared, name, &Declaration::name) == 0)
      additions.mutable_graph()->add_output()->set_name(name);
  }
  // Protobuf merges messages that follow one another.
  return source.proto->SerializeAsString() + additions.SerializeAsString();
}

} // namespace ingot::translator
