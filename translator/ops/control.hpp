// Branches and loops. Their bodies are graphs, whose captured values are the node's last inputs.
#pragma once

#include <array>

#include "ir/graph.hpp"

namespace ingot::translator {

/// Runs the first body if input 0, a bool, is true, and otherwise the second. Their outputs have the same types.
/// What an arm carries, it changes in place.
struct Branch final : Primitive {
  std::array<std::shared_ptr<Graph>, 2> arms;
  std::string label; ///< Unique, so that no two nodes are merged.

  Branch(std::array<std::shared_ptr<Graph>, 2> graphs, std::string unique)
      : arms(std::move(graphs)), label(std::move(unique)) {}
  std::string_view name() const override { return "if"; }
  std::string attributes() const override { return label; }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override { return false; }
  std::vector<Graph*> bodies() const override { return {arms[0].get(), arms[1].get()}; }
  std::optional<size_t> overwriting_output(const Node& node, size_t index) const override;

  /// The position of an arm's first input among the node's.
  size_t first_input(size_t arm) const { return 1 + (arm == 0 ? 0 : arms[0]->inputs().size()); }
};

/// Runs its body `trips` times, with `counter` as a size that counts from zero.
///
/// The node and the body have the same inputs, and the same outputs. The first of both are carried from one pass to the
/// next. The body's other outputs are stacked along a new first axis. If the loop `is_conditional`, it also ends when
/// the last carried value, a bool, is false; the node then has one more output, the number of passes.
struct Loop final : Primitive {
  std::shared_ptr<Graph> body;
  SymbolPtr counter;
  Dim trips;
  bool is_conditional;

  Loop(std::shared_ptr<Graph> graph, SymbolPtr count, Dim most, bool conditional)
      : body(std::move(graph)), counter(std::move(count)), trips(std::move(most)), is_conditional(conditional) {}
  std::string_view name() const override { return "loop"; }
  std::string attributes() const override { return text("{} < {}", counter->name, to_string(trips)); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override { return false; }
  std::vector<Graph*> bodies() const override { return {body.get()}; }
  bool accepts_input(const Node& /*node*/, size_t index, const Layout& layout) const override {
    return index < carried() || layout.is_dense();
  }
  bool may_overwrite(const Node& /*node*/, size_t index) const override { return index == 0 && carried() > 0; }

  size_t carried() const { return body->carried.size(); }
};

} // namespace ingot::translator
