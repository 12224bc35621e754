// What every operation of the graph must say about itself. The operations are in primitives/.
#pragma once

#include "ir/layout.hpp"
#include "ir/tensor.hpp"

namespace ingot::translator {

class Graph;
struct Node;
class Primitive;
using PrimitivePtr = std::shared_ptr<const Primitive>;

/// One node's work in the evaluator. A bad value is reported with fail(Status, ...).
struct Evaluation {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs; ///< Already shaped, and zero.
  Bindings& bindings;
};

class Primitive {
public:
  Primitive() = default;
  Primitive(const Primitive&) = default;
  Primitive& operator=(const Primitive&) = default;
  virtual ~Primitive() = default;

  // What it computes.

  virtual std::string_view name() const = 0;
  /// All of its parameters as text. Nodes that agree in name, attributes and inputs are merged.
  virtual std::string attributes() const = 0;
  /// The types of its outputs. Operands that do not fit are refused with fail().
  virtual std::vector<Type> infer(const std::vector<Type>& inputs) const = 0;
  /// Plain loops, independent of the kernels: this folds constants, and judges generated code.
  virtual void evaluate(Evaluation& evaluation) const = 0;
  /// Whether constant inputs make its outputs constant.
  virtual bool can_fold() const { return true; }
  /// Whether it must run even if nothing reads its outputs.
  virtual bool has_effect() const { return false; }
  virtual std::vector<Graph*> bodies() const { return {}; }
  virtual Dim multiply_adds(const Node& /*node*/) const { return 0; }

  /// The same operation for when each output, and each input of their rank, is transposed by `order`.
  /// Null where there is none. This is what lets channels-last layout spread through a graph.
  virtual PrimitivePtr permuted(const Ints& /*order*/) const { return nullptr; }

  // What its kernel needs. The planner copies whatever is not accepted; dense must always be.

  virtual bool accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
    return layout.is_dense();
  }
  virtual bool accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
    return layout.is_dense();
  }
  /// Whether output 0 may take the very place of an input of the same layout and element size.
  virtual bool may_overwrite(const Node& /*node*/, size_t /*index*/) const { return false; }
  /// The output that may take the very place of an input, if there is one.
  virtual std::optional<size_t> overwriting_output(const Node& node, size_t index) const {
    return may_overwrite(node, index) ? std::optional<size_t>(0) : std::nullopt;
  }
  /// Temporary memory, for the largest sizes and any instruction set.
  virtual int64_t scratch_bytes(const Node& /*node*/) const { return 0; }
};

} // namespace ingot::translator
