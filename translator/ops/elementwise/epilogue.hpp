// Elementwise work that a kernel does on its results before it stores them.
#pragma once

#include "ops/elementwise/map.hpp"

namespace ingot::translator {

/// Operand 0 of the program is the kernel's own result, and the others are the last inputs of its node. As in a Map,
/// they have the result's rank and each extent is the result's or 1. The program takes and gives float32.
struct Epilogue {
  MapProgram program; ///< Empty where there is nothing to do.

  bool empty() const { return program.empty(); }
  /// How many of the node's inputs belong to the epilogue.
  size_t operand_count() const;
  /// Empty, or " then " and the program: for the end of Primitive::attributes().
  std::string attributes() const;
  /// Finishes output 0, which holds the kernel's own result.
  void apply(Evaluation& evaluation) const;
};

/// A primitive that the fusion pass may hand the maps that follow its output 0.
struct WithEpilogue : Primitive {
  Epilogue epilogue;

  virtual std::shared_ptr<WithEpilogue> clone() const = 0;
  /// By default, whenever the result is float32.
  virtual bool takes_epilogue(const Node& node) const;
  /// Whether the kernel can read an epilogue operand in this layout. By default, if as_matrix() can express it.
  virtual bool accepts_operand(const Node& node, const Layout& layout) const;

  /// The number of inputs before those of the epilogue.
  size_t own_inputs(size_t all_inputs) const { return all_inputs - epilogue.operand_count(); }
  /// For accepts_input(): inputs for which this holds go to accepts_operand().
  bool is_epilogue_operand(const Node& node, size_t index) const;
};

/// An operand that broadcasts to `result`, as [rows or 1, columns or 1]: the columns are the last axis of `result`,
/// and the rows all others.
std::optional<Layout> as_matrix(const Layout& operand, const Shape& result);

} // namespace ingot::translator
