// For the least RAM, reads the last step of a recurrent layer from its last state.
#include "ops/dense/recurrent.hpp"
#include "ops/indexing/view.hpp"
#include "passes/rewriter.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

/// The step that a layer computes last is its last state, so its other steps may not be needed at all.
Value last_step_as_state(Value x) {
  const auto* part = x.from<Slice>();
  const auto* layer = part != nullptr ? x.operand(0).from<Recurrent>() : nullptr;
  if (layer == nullptr || layer->has_lengths || x.operand(0).index != 0) return {};
  const Value steps = x.operand(0);
  const Dim last = layer->reverse ? Dim(0) : steps.dim(0) - 1;
  if (!is_fixed(steps.shape()) || x.dim(0) != 1 || part->starts[0] != last) return {};
  Slice of_state = *part;
  of_state.starts[0] = 0;
  return x.graph().add(of_state, {unsqueeze(steps.node->output(1), {0})})[0];
}

} // namespace

bool read_last_states(Graph& graph, const Options& options) {
  return target_of(options).minimizes_ram && rewrite(graph, value_rule(last_step_as_state));
}

} // namespace ingot::translator
