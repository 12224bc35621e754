// Layer and RMS normalisation of int8 values.
#pragma once

#include "ops/integer/integer_ops.hpp"
#include "ops/reduction/normalize.hpp"

namespace ingot::translator {

/// Along the last axis. The other two operands are a gain and a bias for each column, in steps of the result.
struct IntegerNormalize final : RowPrimitive {
  Norm kind;
  int32_t zero;
  float epsilon; ///< In squared steps of the input.
  OutputQuantization result;

  IntegerNormalize(Norm how, int32_t input_zero, float added, OutputQuantization values)
      : kind(how), zero(input_zero), epsilon(added), result(values) {}
  std::string_view name() const override { return "integer_normalize"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return {inputs[0]}; }
  void evaluate(Evaluation& evaluation) const override;
};

} // namespace ingot::translator
