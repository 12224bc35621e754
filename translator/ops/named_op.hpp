// An operation that no pass needs to understand, and that so needs no class of its own: a name and attributes.
#pragma once

#include <variant>

#include "ir/graph.hpp"

namespace ingot::translator {

/// emit/layers/named_op.cpp has the kernel for each name.
struct Operation {
  struct Attribute {
    std::string_view name;
    /// A string is one of a fixed set of choices, such as "add", and never comes from a model.
    std::variant<bool, int64_t, Dim, Shape, DType, std::string_view> value;
  };
  /// The layouts that its operands may have.
  enum class Access : uint8_t { dense, unit_inner_stride, any };

  std::string_view name;
  std::vector<Type> results;
  /// Nodes are merged if their names, attributes, results and inputs agree, so it must depend on nothing else.
  std::function<void(Evaluation&)> evaluator;
  std::vector<Attribute> attributes{};
  std::optional<int64_t> scratch{}; ///< Bytes of temporary memory.
  Dim work = 0;                     ///< Multiply-adds.
  Access reads = Access::dense;
  Access writes = Access::dense;
  bool in_place = false; ///< Whether output 0 may be input 0.
};

struct NamedOp final : Primitive {
  Operation operation;

  explicit NamedOp(Operation what) : operation(std::move(what)) {}
  std::string_view name() const override { return operation.name; }
  std::string attributes() const override;
  /// Whether an attribute that is one of several choices is this one.
  bool is(std::string_view attribute, std::string_view choice) const;
  std::vector<Type> infer(const std::vector<Type>& /*inputs*/) const override { return operation.results; }
  void evaluate(Evaluation& evaluation) const override { operation.evaluator(evaluation); }
  bool can_fold() const override;
  Dim multiply_adds(const Node& /*node*/) const override { return operation.work; }
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  bool may_overwrite(const Node& /*node*/, size_t index) const override { return operation.in_place && index == 0; }
  int64_t scratch_bytes(const Node& /*node*/) const override { return operation.scratch.value_or(0); }
};

/// Adds it to the graph of its inputs, of which there is at least one.
Values add_operation(Operation operation, const Values& inputs);

} // namespace ingot::translator
