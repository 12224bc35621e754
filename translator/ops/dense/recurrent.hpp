#pragma once

#include "ir/graph.hpp"
#include "ops/elementwise/map.hpp"

namespace ingot::translator {

enum class Cell : uint8_t {
  rnn,
  gru,             ///< Gates: update, reset, candidate. The state is reset before it is multiplied.
  gru_reset_after, ///< The same gates; the product is reset.
  lstm,            ///< Gates: input, output, forget, candidate.
  lstm_coupled,    ///< Forgets as much as it takes in, and ignores the forget gate.
};

int64_t gate_count(Cell cell);
inline bool has_memory(Cell cell) { return cell == Cell::lstm || cell == Cell::lstm_coupled; }

/// The operands of one direction of a recurrent layer.
struct Recurrence {
  Value projected; ///< [steps, batch, gates * hidden]: what the inputs and the biases add to the gates.
  Value weights;   ///< [hidden, gates * hidden]
  Value state;     ///< [batch, hidden]
  Value memory{};  ///< [batch, hidden], for an LSTM.
  Value extra{};   ///< An LSTM's peepholes [3 * hidden], if any, or the product's bias for gru_reset_after.
  Value lengths{}; ///< [batch] int32, unless every sequence has all steps.
};

/// The operands under those very shapes, which they must have at run time.
Recurrence conformed(Recurrence operands, Cell cell);

/// The time loop of one direction, in float32.
///
/// Its inputs are those of a Recurrence that are present, in that order. Its outputs are all states [steps, batch,
/// hidden], the last state, and an LSTM's last memory.
struct Recurrent : Primitive {
  Cell cell;
  bool reverse;
  /// Programs of one operand: for the gates, for the candidate, and for an LSTM's output.
  std::vector<MapProgram> activations;
  bool has_extra = false;
  bool has_lengths = false;

  Recurrent(Cell kind, bool backwards, std::vector<MapProgram> functions)
      : cell(kind), reverse(backwards), activations(std::move(functions)) {}
  std::string_view name() const override;
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;

  bool has_memory() const { return translator::has_memory(cell); }
  size_t extra_input() const { return has_memory() ? 4 : 3; }
};

/// The operands must be conformed.
Values recur(Recurrent layer, const Recurrence& operands);

} // namespace ingot::translator
