// TFLite's integer LSTM, as the kernel for microcontrollers takes it.
#pragma once

#include <cmath>

#include "lower/layers/integer_recurrent.hpp"

namespace ingot::translator {

/// It takes the operands of an IntegerRecurrent, with an int8 state and an int16 memory. It gives the last of both,
/// and then all states.
struct IntegerLstm8 final : Primitive {
  int32_t input_zero = 0;
  int32_t input_factor = 1;
  int32_t recurrent_factor = 1;
  Quantization state{};
  /// As in the kernel's Lstm8.
  int memory_shift = 0;
  int32_t memory_limit = 0;

  double memory_step() const { return std::ldexp(1 / fixed_one, memory_shift); }

  std::string_view name() const override { return "integer_lstm8"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  int64_t scratch_bytes(const Node& node) const override;
};

/// `states` are the first state and memory. Gives nothing if a sum could overflow.
std::optional<Values> integer_lstm8(IntegerLstm8 layer, Value x, const IntegerFilters& input,
                                    const IntegerFilters& recurrent, const Values& states);

} // namespace ingot::translator
