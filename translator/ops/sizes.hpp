// The crossings between sizes and tensors.
#pragma once

#include "ingot/core/status.hpp"
#include "ir/primitive.hpp"

namespace ingot::translator {

/// A small tensor whose elements are sizes, such as the result of Shape.
struct Sizes final : Primitive {
  DType dtype;
  Ints extents;
  std::vector<Dim> elements;

  Sizes(DType type, Ints shape, std::vector<Dim> values)
      : dtype(type), extents(std::move(shape)), elements(std::move(values)) {}
  std::string_view name() const override { return "sizes"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override;
};

/// Defines a named size as the value of an int64 scalar. A value outside its bounds gives `status`.
/// Every size that depends on data starts here: a kernel fills a buffer of the largest size and
/// reports a count, which is measured and then slices the buffer.
struct Measure final : Primitive {
  SymbolPtr symbol;
  Status status;

  Measure(SymbolPtr size, Status on_failure) : symbol(std::move(size)), status(on_failure) {}
  std::string_view name() const override { return "measure"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool has_effect() const override { return true; }
};

/// Ends the run with `status` unless the relation between two sizes holds.
struct Check final : Primitive {
  enum class Relation { equal, at_least };
  Dim left;
  Relation relation;
  Dim right;
  Status status;

  Check(Dim a, Relation between, Dim b, Status on_failure)
      : left(std::move(a)), relation(between), right(std::move(b)), status(on_failure) {}
  std::string_view name() const override { return "check"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& /*inputs*/) const override { return {}; }
  void evaluate(Evaluation& evaluation) const override;
  bool has_effect() const override { return true; }
};

} // namespace ingot::translator
