// Turns expressions into ONNX's nodes.
#pragma once

#include <set>

#include <onnx/onnx_pb.h>

#include "node.hpp"

namespace ingot::graph {

onnx::TypeProto to_proto(const detail::ValueType& type);
/// Dimensions whose names are not among `known` lose them.
detail::ValueType from_proto(const onnx::TypeProto& proto, const std::set<std::string>& known);
std::set<std::string> dimension_names(const Vars& values);

/// Reads in the weights that lie in files beside `model`.
void embed_weights(onnx::GraphProto& graph, const std::filesystem::path& model);
/// A copy that stands alone: with its weights, without functions, and without claims about inner shapes.
onnx::ModelProto self_contained(const translator::Source& source);
/// The inputs that are not weights.
std::vector<onnx::ValueInfoProto*> true_inputs(onnx::GraphProto& graph);
std::optional<int> imported_opset(const onnx::ModelProto& model, const std::string& domain);

/// What all graphs and functions of one model share.
struct ModelUnderway {
  int opset;
  bool inline_functions = true;
  std::map<std::string, int> domains{};
  std::set<std::string> names{};
  std::vector<onnx::FunctionProto> functions{};
  /// The models that are called, in our opset.
  std::map<const detail::ModelData*, onnx::ModelProto> converted{};

  std::string fresh_name(const std::string& stem);
  /// Puts the opsets and the functions around a graph.
  onnx::ModelProto finish(onnx::GraphProto graph) const;
};

/// Writes one graph, or the body of a function.
class Writer {
public:
  /// A function has no initializers, so there they become nodes.
  explicit Writer(ModelUnderway& model, bool is_function = false) : model_(model), is_function_(is_function) {}

  void add_input(const Var& x, const std::string& name);
  /// Writes what they need. An empty name is chosen here.
  void add_outputs(const std::vector<Output>& outputs);
  /// Writes one operator, whose operands are inputs, constants or written already, and makes its results outputs.
  void add_untyped(const detail::Node& node);
  void write(const Vars& results);

  onnx::GraphProto graph;

private:
  using Names = std::vector<std::string>;
  using Key = std::pair<uint64_t, size_t>;
  static Key key_of(const Var& x);

  std::string name_of(const Var& x);
  Names names_of(const Vars& values);
  void add_constant(onnx::TensorProto tensor);
  onnx::NodeProto operator_proto(const detail::Node& node, const Names& inputs, const Names& outputs);
  onnx::GraphProto subgraph_proto(const detail::Body& body);
  Names write_operator(const detail::Node& node);
  Names write_converted(const detail::Node& node);
  Names write_function_call(const detail::Node& node);
  Names write_model_call(const detail::Node& node);
  /// Copies a graph in under new names. `weights` has those of its initializers that are here already.
  Names splice(const onnx::GraphProto& other, std::map<std::string, std::string>& weights, const Names& arguments);

  ModelUnderway& model_;
  bool is_function_;
  std::map<Key, std::string> names_;
  std::map<const detail::ModelData*, std::map<std::string, std::string>> weight_names_;
};

} // namespace ingot::graph
