// Writes the nodes of an ONNX graph.
#pragma once

#include <onnx/onnx_pb.h>
#include <set>
#include <utility>
#include <variant>

#include "ir/tensor.hpp"

namespace ingot::translator::tflite {

/// A tensor of the ONNX graph. Without a name, it is an absent operand.
struct Ref {
  std::string name;
  bool operator==(const Ref&) const = default;
};
using Refs = std::vector<Ref>;

/// Numbers become constants: a vector of int64, or one float32.
using Argument = std::variant<Ref, Ints, double, Tensor>;
using Attributes = std::map<std::string, std::variant<int64_t, double, std::string, Ints, onnx::GraphProto>>;

class UniqueNames {
public:
  std::string unique(const std::string& wanted);

private:
  std::map<std::string, int64_t> counts_;
};

class Writer {
public:
  Writer(onnx::GraphProto& graph, UniqueNames& names) : graph_(&graph), names_(names) {}

  /// While one of these exists, the writer adds to the body of a branch or a loop.
  class Inside {
  public:
    Inside(Writer& writer, onnx::GraphProto& body) : writer_(writer), outer_(std::exchange(writer.graph_, &body)) {}
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;
    ~Inside() { writer_.graph_ = outer_; }

  private:
    Writer& writer_;
    onnx::GraphProto* outer_;
  };

  onnx::GraphProto& graph() const { return *graph_; }

  Refs nodes(const std::string& op, const std::vector<Argument>& arguments, const Attributes& attributes, size_t count);
  Ref node(const std::string& op, const std::vector<Argument>& arguments, const Attributes& attributes = {}) {
    return nodes(op, arguments, attributes, 1)[0];
  }
  Ref cast(const Argument& x, DType to) { return node("Cast", {x}, {{"to", static_cast<int64_t>(to)}}); }
  Ref transpose(const Ref& x, const Ints& order) { return node("Transpose", {x}, {{"perm", order}}); }
  /// From `start` up to `end` along one axis.
  Ref slice(const Ref& x, int64_t axis, int64_t start, int64_t end = INT64_MAX) {
    return node("Slice", {x, Ints{start}, Ints{end}, Ints{axis}});
  }
  /// `x` under a name that is reserved for it. Nothing else may know `x` if it is the result of the last node.
  Ref named(const Ref& x, const std::string& name, bool is_new = false);
  void initialize(const Ref& x, const Tensor& values);

  /// The name of the nodes that are added, from which those of their results are made.
  std::string label = "tensor";

private:
  Ref constant(const Argument& argument);

  onnx::GraphProto* graph_;
  UniqueNames& names_;
};

onnx::TypeProto::Tensor& declare(onnx::ValueInfoProto& info, const std::string& name, DType dtype);

} // namespace ingot::translator::tflite
