// The placement under --optimize size: the model's inputs and outputs get room in the workspace too, and a kernel's
// output may overlap an input that dies with it.
#pragma once

#include "plan/plan.hpp"

namespace ingot::translator {

/// Places anew the buffers of a model's main graph, which assign_offsets() has placed already.
void tighten_offsets(Plan& plan, const Graph& graph, int64_t alignment);

/// Whether a step's kernel can work with its output and this input where they lie, should they overlap.
bool may_overlap(const Plan& plan, const Step& step, size_t input);

} // namespace ingot::translator
