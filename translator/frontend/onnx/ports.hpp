// The model's inputs and outputs as ports: one for a tensor, and several for a sequence or an optional value.
#pragma once

#include "frontend/onnx/scope.hpp"

namespace ingot::translator {

/// Those of its inputs, weights and nodes' outputs.
std::set<std::string_view> tensor_names(const onnx::GraphProto& graph);

bool is_declared_sequence(const Scope& scope, const std::string& name);

Datum add_tensor_input(Scope& scope, const Declaration& input, const Shape& shape);
Datum add_sequence_input(Scope& scope, const Declaration& input);

/// Gives the values of the ports that it added.
Values add_output(Scope& scope, const std::string& name, const Datum& datum);

// State (state.cpp)

std::set<std::string> state_inputs(const Options& options);
/// The input that output number `output` of this node is fed to in the next run. No value if there is none.
Value state_fed_by(const Call& call, size_t output);

/// Whether a run may leave `next` in the state `past`.
bool may_feed(const Shape& next, const Shape& past);

/// Ties the outputs that --state names to their inputs, whose initial values are `initial`, or else what stands for 0.
void carry_states(Scope& scope, Values& outputs, const std::map<std::string, Value>& initial);

} // namespace ingot::translator
