// The model's inputs and outputs as ports: one for a tensor, and several for a sequence or an optional value.
#pragma once

#include "frontend/onnx/scope.hpp"

namespace ingot::translator {

bool is_declared_sequence(const Scope& scope, const std::string& name);

Datum add_tensor_input(Scope& scope, const Declaration& input, const Shape& shape);
Datum add_sequence_input(Scope& scope, const Declaration& input);

/// Gives the values of the ports that it added.
Values add_output(Scope& scope, const std::string& name, const Datum& datum);

// State (state.cpp)

std::set<std::string> state_inputs(const Options& options);
/// Ties the outputs that --state names to their inputs, whose initial values are `initial`, or else what stands for 0.
void carry_states(Scope& scope, Values& outputs, const std::map<std::string, Value>& initial);

} // namespace ingot::translator
