// For the least RAM, projects the input of a recurrent layer step by step, so that only one step's gates exist.
#include "lower/layers/dense.hpp"
#include "ops/control.hpp"
#include "ops/indexing/view.hpp"
#include "passes/rewriter.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

bool projects_each_step(Value gates) {
  const auto* product = gates.from<MatMul>();
  return product != nullptr && product->shares_right(*gates.node) && product->epilogue.operand_count() == 0 &&
         gates.uses() == 1;
}

std::optional<Values> in_steps(Node& node) {
  const auto* layer = node.as<Recurrent>();
  if (layer == nullptr || layer->has_lengths || !projects_each_step(node.inputs[0])) return std::nullopt;
  const Node& projection = *node.inputs[0].node;
  const Dim steps = node.inputs[0].dim(0);
  if (steps.upper() <= 1) return std::nullopt;

  Graph& graph = *node.graph;
  const auto body = std::make_shared<Graph>(&graph);
  const Values initial(node.inputs.begin() + 2, node.inputs.begin() + static_cast<int64_t>(layer->extra_input()));
  for (const Value state : initial) {
    body->carried.push_back({body->inputs().size(), body->inputs().size()});
    body->add_input(state.type());
  }
  const Dim done = Dim::named(graph.fresh_size_name("step"), 0, steps.upper() - 1);
  Values factors;
  for (const Value operand : projection.inputs) factors.push_back(body->capture(operand));
  factors[0] = slice(factors[0], 0, layer->reverse ? steps - 1 - done : done, 1);
  body->current_origins = projection.origins;
  Values operands{body->add(projection.primitive, factors)[0]};
  for (size_t i = 1; i < node.inputs.size(); ++i)
    operands.push_back(i >= 2 && i < layer->extra_input() ? body->inputs()[i - 2] : body->capture(node.inputs[i]));
  body->current_origins = node.origins;
  Values next = body->add(node.primitive, operands);
  const bool keeps_steps = node.uses[0] > 0;
  if (keeps_steps) next.push_back(squeeze(next[0], {0}));
  body->set_outputs({next.begin() + 1, next.end()});

  Values inputs = initial;
  inputs.insert(inputs.end(), body->captures().begin(), body->captures().end());
  Values results = graph.add(Loop(body, done.named_symbols()[0], steps, false), inputs);
  const Value all = !keeps_steps     ? Value{}
                    : layer->reverse ? slice(results.back(), 0, max(steps - 1, 0), steps, -1)
                                     : results.back();
  results.insert(results.begin(), all);
  return results;
}

} // namespace

bool step_recurrences(Graph& graph, const Options& options) {
  return target_of(options).minimizes_ram && rewrite(graph, in_steps);
}

} // namespace ingot::translator
