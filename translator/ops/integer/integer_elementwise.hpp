// Sums and products of two int8 tensors, element by element.
#pragma once

#include "ops/integer/integer_ops.hpp"

namespace ingot::translator {

/// The operands have the result's rank, and each extent is the result's or 1.
struct IntegerElementwise : Primitive {
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  bool may_overwrite(const Node& /*node*/, size_t /*index*/) const override { return true; }

  virtual int32_t of(int64_t left, int64_t right) const = 0;
};

struct IntegerAdd final : IntegerElementwise {
  Addition addition;

  explicit IntegerAdd(Addition how) : addition(how) {}
  std::string_view name() const override { return "integer_add"; }
  std::string attributes() const override { return to_string(addition); }
  PrimitivePtr permuted(const Ints& /*order*/) const override { return std::make_shared<IntegerAdd>(*this); }
  int32_t of(int64_t left, int64_t right) const override { return addition.of(left, right); }
};

/// (left - its zero) * (right - its zero) * factor
struct Multiplication {
  int32_t left_zero;
  int32_t right_zero;
  float factor;
};

std::string to_string(const Multiplication& multiplication);

struct IntegerMultiply final : IntegerElementwise {
  Multiplication multiplication;
  OutputQuantization result;

  IntegerMultiply(Multiplication how, OutputQuantization values) : multiplication(how), result(values) {}
  std::string_view name() const override { return "integer_multiply"; }
  std::string attributes() const override;
  PrimitivePtr permuted(const Ints& /*order*/) const override { return std::make_shared<IntegerMultiply>(*this); }
  int32_t of(int64_t left, int64_t right) const override;
};

} // namespace ingot::translator
