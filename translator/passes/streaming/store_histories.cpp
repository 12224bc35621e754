// Keeps a long history that a model spells with Concat and Slice in a ring, so that a run does not copy it.
#include <algorithm>

#include "ops/indexing/concat.hpp"
#include "ops/indexing/view.hpp"
#include "options.hpp"
#include "passes/rewriter.hpp"
#include "passes/streaming/stream_state.hpp"

namespace ingot::translator {
namespace {

/// Copying less costs next to nothing, and leaves the state as the model declares it.
constexpr int64_t least_history_bytes = 4096;

/// The Concat of `past` and a block, if `next` is its last steps and nothing else reads either state.
Node* window_of(Value past, Value next) {
  const auto* part = next.from<Slice>();
  const Value window = part != nullptr ? next.operand(0) : Value{};
  const auto* joined = window ? window.from<Concat>() : nullptr;
  if (joined == nullptr || window.node->inputs.size() != 2 || window.operand(0) != past) return nullptr;
  if (past.uses() > 1 || next.uses() > 1 || !is_fixed(window.shape()) || next.type() != past.type()) return nullptr;
  Shape starts(past.rank(), 0);
  starts[joined->axis] = window.operand(1).dim(joined->axis);
  const bool pays =
      past.dim(joined->axis).value() > starts[joined->axis].value() && max_bytes(past.type()) >= least_history_bytes;
  return pays && part->starts == starts && part->steps == Shape(past.rank(), 1) ? window.node : nullptr;
}

} // namespace

bool store_histories(Model& model, const Options& options) {
  Graph& graph = *model.graph;
  // A ring takes twice the room.
  if (options.goal == Goal::size) return false;
  std::map<const Node*, Carried> windows;
  for (const Carried ends : graph.carried) {
    const Port& port = model.inputs[ends.input];
    if (port.initial || port.fill || port.is_cache || bit_size(port.type.dtype) < 8) continue;
    if (const Node* window = window_of(graph.inputs()[ends.input], graph.outputs()[ends.output]))
      windows[window] = ends;
  }
  if (windows.empty()) return false;

  StreamState state(model, 1, 1);
  std::map<const Node*, RingWrite> writes;
  std::vector<const Node*> replaced;
  for (const auto& node : graph.nodes()) {
    if (windows.contains(node.get())) replaced.push_back(node.get());
  }
  for (const Node* window : replaced) {
    const Carried ends = windows.at(window);
    const int64_t axis = window->as<Concat>()->axis;
    const int64_t steps = window->inputs[1].dim(axis).value();
    Type type = move_axis(window->inputs[1], axis, 0).type();
    writes[window] = state.place_in_ring(type, window->inputs[0].dim(axis).value());
    graph.replace_input(ends.input, type);
    for (Port* port : {&model.inputs[ends.input], &model.outputs[ends.output]}) {
      port->is_history = true;
      port->ring = {axis, steps};
    }
  }

  std::map<size_t, Value> rings;
  std::vector<const Node*> pasts;
  rewrite(graph, value_rule([&](Value x) {
            if (!writes.contains(x.node)) return Value{};
            const RingWrite write = writes.extract(x.node).mapped();
            const Carried ends = windows.at(x.node);
            const int64_t axis = x.from<Concat>()->axis;
            pasts.push_back(x.operand(0).node);
            const Value block = move_axis(x.operand(1), axis, 0);
            // With nothing to pad, any operand will do for the steps before the start.
            rings[ends.output] = graph.add(write, {graph.inputs()[ends.input], block, block})[0];
            return move_axis(slice(rings[ends.output], 0, write.offset, x.dim(axis)), 0, axis);
          }));
  Values outputs = graph.outputs();
  for (const auto& [position, ring] : rings) outputs[position] = ring;
  graph.set_outputs(std::move(outputs));
  state.finish();
  rewrite(graph,
          [&](Node& node) { return std::ranges::count(pasts, &node) > 0 ? std::optional(Values{}) : std::nullopt; });
  return true;
}

} // namespace ingot::translator
