// An ONNX model in a form that is cheap to copy and easy to edit.
#pragma once

#include <onnx/onnx_pb.h>

#include "frontend/onnx/scope.hpp"

namespace ingot::translator::quantizer {

using onnx::NodeProto;

struct Network {
  /// The model without the main graph's nodes and float weights.
  onnx::ModelProto shell;
  /// In any order. Those that nothing needs are not written.
  Nodes nodes;
  std::map<std::string, Tensor> constants;
  /// The tensors that the user sees or names in an option, which must keep their names and values.
  std::set<std::string> visible;
  /// The inputs and outputs that were 16-bit floats. Like all such tensors, they are float32 here.
  std::map<std::string, DType> half_ports;
  /// Every name that is taken.
  std::set<std::string> names;

  /// Null for any other tensor.
  const Tensor* constant(const std::string& name) const;
  std::string fresh_name(const std::string& stem);
  std::string add_constant(const std::string& stem, Tensor tensor);
  /// The output gets a fresh name.
  NodeProto& add_node(const std::string& op, const std::vector<std::string>& inputs, const std::string& stem);
  /// Of float32.
  void add_input(const std::string& name, const Ints& sizes);
};

/// Inlines the model's functions, reads its external data, and raises its opset to at least `opset`.
Network read_network(const Source& source, const Options& options, int64_t opset);

/// Drops the nodes and constants that nothing needs, and puts the nodes in the order in which they run.
void tidy(Network& network);

Source to_source(const Network& network);
/// The same model without external data.
Source with_data_inside(const Source& source);

/// Gives an input or an output another type, and puts a conversion between it and the graph. That is a Cast, or with a
/// scale and a zero point as `quantization`, a DequantizeLinear or a QuantizeLinear.
void retype_port(Network& network, const std::string& name, DType dtype,
                 const std::vector<std::string>& quantization = {});
void restore_half_ports(Network& network);

/// Visits a node, and then those of its subgraphs. `Proto` is NodeProto, or that const.
template <class Proto, class Visit> void visit_nested(Proto& node, const Visit& visit) {
  visit(node);
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const NodeProto& inner : attribute.g().node()) visit_nested(const_cast<Proto&>(inner), visit);
  }
}

/// Empty for an operator of another domain.
std::string_view op_of(const NodeProto& node);
Origin origin_of(const NodeProto& node);
const onnx::AttributeProto* find_attribute(const NodeProto& node, std::string_view name);
int64_t integer_attribute(const NodeProto& node, std::string_view name, int64_t fallback);
float real_attribute(const NodeProto& node, std::string_view name, float fallback);
void set_attribute(NodeProto& node, const std::string& name, int64_t value);
void set_attribute(NodeProto& node, const std::string& name, const Ints& values);
bool is_one_of(const NodeProto& node, std::initializer_list<std::string_view> ops);
/// Empty for one that is left out.
std::string input_of(const NodeProto& node, int position);

} // namespace ingot::translator::quantizer
