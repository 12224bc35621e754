// Streams recurrent layers and running sums, which go on from where the last run stopped.
#include <algorithm>

#include "ir/builder.hpp"
#include "ops/dense/recurrent.hpp"
#include "ops/indexing/scatter.hpp"
#include "ops/named_op.hpp"
#include "passes/streaming/rules.hpp"

namespace ingot::translator {
namespace {

/// Gives the results for some steps, followed by the states after them.
using Recursion = std::function<Values(Value steps, const Values& states)>;

Stream carry_on(const StreamedNode& s, Values states, const Recursion& recursion) {
  Stream x = s.streams.delayed(s.sequence(0), INT32_MIN);
  if (x.head) {
    states = recursion(x.head, states);
    x.head = states.front();
    states.erase(states.begin());
  }
  std::vector<size_t> positions(states.size());
  for (size_t i = 0; i < states.size(); ++i) std::tie(states[i], positions[i]) = s.streams.recall(states[i], "hidden");

  const Values results = recursion(s.streams.present_steps(x), states);
  for (size_t i = 0; i < states.size(); ++i) s.streams.keep(positions[i], results[i + 1]);
  x.block = s.streams.refilled(x, results[0]);
  x.is_cut = false;
  return x;
}

std::vector<Stream> stream_recurrent(const StreamedNode& s, const Recurrent& layer) {
  const Values& inputs = s.node.inputs;
  if (!s.clip.grows(inputs[0].dim(0))) return s.stepwise();
  if (layer.reverse) fail("it runs backwards from the end of the clip");
  if (layer.has_lengths) fail("it takes the lengths of its sequences");
  const Values initial(inputs.begin() + 2, inputs.begin() + static_cast<int64_t>(layer.extra_input()));
  return {carry_on(s, initial, [&](Value steps, const Values& states) {
    Values operands = inputs;
    operands[0] = steps;
    std::ranges::copy(states, operands.begin() + 2);
    return s.graph().add(s.node.primitive, operands);
  })};
}

Stream stream_cumulate(const StreamedNode& s, const NamedOp& op) {
  const Merge merge = op.is("merge", to_string(Merge::add)) ? Merge::add : Merge::multiply;
  const ScanOptions scan{.exclusive = op.is("scan", "exclusive"), .reverse = op.is("direction", "reverse")};
  if (s.operand(0).axis != 1)
    return s.stepwise([&](const Values& operands) { return Values{cumulate(operands[0], 1, merge, scan)}; })[0];
  if (scan.reverse) fail("it runs backwards from the end of the clip");

  const Value x = s.node.inputs[0];
  const double identity = merge == Merge::add ? 0 : 1;
  const Value none = full(s.graph(), with_extent(x.shape(), 1, 1), identity, x.dtype());
  const Stream totals = carry_on(s, {none}, [&](Value steps, const Values& total) {
    const Value all = cumulate(concat({total[0], steps}, 1), 1, merge);
    return Values{slice(all, 1, 1, steps.dim(1)), slice(all, 1, steps.dim(1), 1)};
  });
  return s.streams.padded(totals, scan.exclusive ? 1 : 0, identity);
}

} // namespace

std::vector<Stream> stream_recurrence(const StreamedNode& s) {
  if (const auto* layer = s.node.as<Recurrent>()) return stream_recurrent(s, *layer);
  if (s.node.primitive->name() == "cumulate") return {stream_cumulate(s, *s.node.as<NamedOp>())};
  return {};
}

} // namespace ingot::translator
