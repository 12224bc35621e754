#include "frontend/onnx/file/outline.hpp"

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

void add_element_types(const onnx::GraphProto& graph, std::set<int64_t>& types);

void add_element_types(const onnx::NodeProto& node, std::set<int64_t>& types) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.name() == "to") types.insert(attribute.i());
    if (attribute.has_t()) types.insert(attribute.t().data_type());
    if (attribute.has_g()) add_element_types(attribute.g(), types);
  }
}

void add_element_types(const onnx::GraphProto& graph, std::set<int64_t>& types) {
  for (const onnx::ValueInfoProto& input : graph.input()) types.insert(input.type().tensor_type().elem_type());
  for (const onnx::TensorProto& tensor : graph.initializer()) types.insert(tensor.data_type());
  for (const onnx::NodeProto& node : graph.node()) add_element_types(node, types);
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

std::vector<std::string> all_input_names(const Source& source) {
  std::vector<std::string> names;
  for (const onnx::ValueInfoProto& input : source.proto->graph().input()) names.push_back(input.name());
  return names;
}

std::optional<DType> half_type(const Source& source) {
  std::set<int64_t> types;
  add_element_types(source.proto->graph(), types);
  for (const onnx::FunctionProto& function : source.proto->functions()) {
    for (const onnx::NodeProto& node : function.node()) add_element_types(node, types);
  }
  for (const DType half : {DType::bf16, DType::f16}) {
    if (types.contains(int64_t(half))) return half;
  }
  return std::nullopt;
}

} // namespace ingot::translator
