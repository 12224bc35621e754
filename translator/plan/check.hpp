// Judges a plan without any of the planner's reasoning.
#pragma once

#include "plan/plan.hpp"

namespace ingot::translator {

/// Gives every element that the graph computes a number, and plays the steps with those numbers in place of values.
/// Throws std::logic_error if a step or an output finds another number than it should, or leaves its buffer. Run-time
/// sizes are tried at both ends and in the middle. This takes about as long as copying each tensor a few times.
void check_plan(const Graph& graph, const Plan& plan);

} // namespace ingot::translator
