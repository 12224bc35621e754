// Puts a plan's buffers into the workspace.
#pragma once

#include "plan/plan.hpp"

namespace ingot::translator {

enum class Packing : uint8_t {
  disjoint,
  overlapping, ///< A kernel's output may overlap an input that dies with it.
};

/// Lets the model's inputs and outputs lie in the workspace too. State stays where it is.
void make_room_for_ports(Plan& plan, const Graph& graph);

/// Sets each buffer's lifetime and offset, and the plan's sizes.
void assign_offsets(Plan& plan, int64_t alignment, Packing packing);

/// Whether a step's kernel can work with its output and this input where they lie, should they overlap.
bool may_overlap(const Plan& plan, const Step& step, size_t input);

} // namespace ingot::translator
