// The names of one ONNX graph or function, and the import of its nodes.
#pragma once

#include <set>
#include <unordered_map>

#include "frontend/onnx/call.hpp"
#include "frontend/onnx/custom/declarations.hpp"
#include "frontend/onnx/file/proto.hpp"
#include "frontend/onnx/implied_sizes.hpp"
#include "frontend/onnx/import.hpp"

namespace ingot::translator {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using Opsets = std::map<std::string, int64_t>;

Opsets to_opsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports);

/// What all scopes of one import share.
struct Importer {
  Importer(const Source& from, const Options& chosen);
  /// The model's own function that a node calls, or null.
  const onnx::FunctionProto* function(const onnx::NodeProto& node) const;

  const Source& source;
  const Options& options;
  Model model;
  std::set<const onnx::FunctionProto*> running_functions;
  int64_t node_count = 0;
  ImpliedSizes sizes;
  CustomRules custom_rules = read_custom_operators(options.custom_operator_files);
  /// The iteration numbers of the loops around the node that is being imported.
  Values loop_counters;
  std::vector<std::pair<Value, Tensor>> column_labels;
  /// The tensors that --bound could name, each with the bound that was derived for it, if any.
  std::map<std::string, std::optional<int64_t>> boundable;
  /// The tensors that need --bound and have none, each with the error that says so.
  std::vector<std::pair<std::string, NeedsConstant>> missing_bounds;

private:
  std::map<std::tuple<std::string, std::string, std::string>, const onnx::FunctionProto*> functions_;
};

class Scope {
public:
  /// The main graph.
  explicit Scope(Importer& shared);
  /// A subgraph, which sees the names of `outer`.
  Scope(Scope& outer, Graph& body, const onnx::GraphProto& proto);
  /// A function, which sees only its parameters and the attributes of its call.
  Scope(Scope& caller, const onnx::FunctionProto& function, const onnx::NodeProto& call);

  void define(const std::string& name, Datum datum);
  /// Captures what belongs to an enclosing graph.
  Datum lookup(const std::string& name);
  /// What the file says of a name of this scope, or null.
  const onnx::ValueInfoProto* declaration(const std::string& name) const;

  bool is_main() const { return depth_ == 0; }

  /// Imports the nodes that `outputs` need.
  Data run(const Nodes& nodes, const std::vector<std::string>& outputs);

  Importer& importer;
  Graph& graph;
  Opsets opsets;
  /// Set inside ONNX's definition of an operator, whose nodes mean nothing to the user.
  bool is_internal = false;

private:
  void declare(const onnx::GraphProto& proto);
  bool knows(const std::string& name) const;
  void import_node(const onnx::NodeProto& node);
  onnx::NodeProto with_bound_attributes(const onnx::NodeProto& node) const;

  Scope* outer_ = nullptr;
  int64_t depth_ = 0;
  std::unordered_map<std::string, Datum> names_;
  /// Weights are read when they are first used.
  std::unordered_map<std::string, std::function<Tensor()>> weights_;
  std::unordered_map<std::string, const onnx::ValueInfoProto*> declarations_;
  std::map<std::string, const onnx::AttributeProto*> bound_attributes_;
};

/// "node 'conv1' (Conv)"
std::string describe(const onnx::NodeProto& node);

/// The inputs of a node, and the outer names that its subgraphs read. (node_order.cpp)
std::vector<std::string_view> names_read(const onnx::NodeProto& node);

/// The nodes that `outputs` need, each after those that it reads, and otherwise as in the file. `is_given` tells which
/// names have a value already. (node_order.cpp)
std::vector<const onnx::NodeProto*> needed_nodes(const Nodes& nodes, const std::vector<std::string>& outputs,
                                                 const std::function<bool(const std::string&)>& is_given);

/// Imports a node with its operator's rule, or else with the model's or ONNX's function. (dispatch.cpp)
Data dispatch(Call& call);
/// The value that the operator's schema gives an attribute, or null.
const onnx::AttributeProto* default_attribute(const Call& call, const std::string& name);

/// Ends an import at the first operator that has no definition, so that all of them can be listed.
struct UnsupportedOperator {};
[[noreturn]] void list_unsupported_operators(const Importer& importer,
                                             const std::vector<const onnx::NodeProto*>& nodes);

} // namespace ingot::translator
