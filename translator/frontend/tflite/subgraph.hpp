// Converts the operators of one subgraph.
#pragma once

#include "frontend/tflite/tables.hpp"
#include "frontend/tflite/writer.hpp"

namespace ingot::translator::tflite {

/// That of the nodes for custom operators, which --custom-ops declares.
constexpr const char* custom_domain = "tflite";

/// A resource variable, or a tensor that keeps its value from one run to the next.
struct Variable {
  Ref input;
  Tensor initial;
  bool is_used = false;
};

/// The values that variables have been given since the run began, by their keys.
using Assignments = std::map<std::string, Ref>;

/// What the subgraphs of one file share.
struct Conversion {
  const file::Model& model;
  std::string_view bytes;
  UniqueNames names{};
  std::map<std::string, Variable> variables{};
  int64_t operator_count = 0;
  int64_t depth = 0;
  /// While the subgraph that CALL_ONCE names is read.
  bool initializes = false;
};

class Subgraph {
public:
  Subgraph(Conversion& shared, Writer& output, int64_t index, Assignments& changes);

  /// Gives its outputs.
  Refs run(const Refs& inputs);

  const file::Subgraph& table() const { return table_; }
  const file::Tensor& tensor(int64_t index) const { return entry(table_.tensors(), index, "tensor"); }
  std::optional<Tensor> constant(int64_t index) const;
  /// The tensor's name in the ONNX graph. The first call settles it.
  const std::string& name_of(int64_t index, const std::string& fallback = "tensor");
  Ref value(int64_t index);
  void define(int64_t index, const Ref& x);
  /// The key of the variable that a tensor is, or is the handle of.
  std::string variable_key(int64_t index) const;
  void define_handle(int64_t index, const std::string& key);

  /// `like` has the variable's type, and `name` is what its state is called.
  Variable& variable(const std::string& key, const file::Tensor& like, const std::string& name);
  Ref read(const std::string& key, const file::Tensor& like, const std::string& name);

  Conversion& conversion;
  Writer& writer;
  Assignments& assigned;

private:
  int64_t index_;
  const file::Subgraph& table_;
  std::map<int64_t, std::string> names_;
  std::map<int64_t, Ref> values_;
};

} // namespace ingot::translator::tflite
