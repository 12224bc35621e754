// An LSTM or a GRU with int8 inputs and weights, as the kernel for microcontrollers takes it.
#pragma once

#include "ir/model.hpp"
#include "ops/dense/recurrent.hpp"
#include "ops/integer/integer_conv.hpp"
#include "ops/integer/quantize.hpp"
#include "weights/layouts/gates.hpp"

namespace ingot::translator {

/// The operands are those of `Input`, and the outputs those of the float layer.
struct IntegerRecurrent final : Primitive {
  /// The weights and multipliers are those of GateWeights, and the biases those of MicroRecurrence.
  enum Input : uint8_t {
    signal,
    input_weights,
    input_multipliers,
    recurrent_weights,
    recurrent_multipliers,
    biases,
    state,
    memory,
  };

  Recurrent float_layer;
  int32_t input_zero = 0;
  int32_t input_factor = 1;
  int32_t recurrent_factor = 1;
  /// Otherwise the first output has no steps.
  bool keeps_steps = true;
  /// Of the first output, if that is int8.
  std::optional<Quantization> result;

  explicit IntegerRecurrent(Recurrent layer) : float_layer(std::move(layer)) {}
  std::string_view name() const override { return float_layer.has_memory() ? "integer_lstm" : "integer_gru"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  int64_t scratch_bytes(const Node& node) const override;
};

/// Takes the node off the list of those that stay in float.
void note_integers(Model& model, const Node& node);

/// In the order of IntegerRecurrent::Input.
Values recurrent_operands(Value x, const PackedGates& projection, const PackedGates& recurrence, const Tensor& biases,
                          const Values& states);

/// `states` are the first state and an LSTM's memory. Gives nothing if a sum could overflow.
std::optional<Values> integer_recurrent(IntegerRecurrent layer, Value x, const IntegerFilters& input,
                                        const IntegerFilters& recurrent, const Values& states);

} // namespace ingot::translator
