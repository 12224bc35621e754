// A recurrent layer as a loop over ordinary operators, for the types that its kernel does not have.
#pragma once

#include "frontend/onnx/call.hpp"
#include "ops/dense/recurrent.hpp"

namespace ingot::translator {

using Activation = std::function<Value(Value)>;

struct CellSteps {
  Cell cell;
  bool reverse;
  /// For the gates, for the candidate, and for an LSTM's output.
  std::vector<Activation> activations;
  /// The product of a state and some columns of the weights.
  std::function<Value(Value state, Value weights)> multiply;
};

/// Takes and gives what recur() does.
Values recur_in_steps(const Call& c, const CellSteps& layer, const Recurrence& operands);

} // namespace ingot::translator
