// What the rules share, and the rule for the primitives that treat each step alone.
#include "passes/streaming/rules.hpp"

#include <algorithm>

#include "ops/dense/attention.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/indexing/gather.hpp"
#include "ops/integer/integer_batch_matmul.hpp"
#include "ops/integer/integer_elementwise.hpp"
#include "ops/integer/integer_normalize.hpp"
#include "ops/integer/integer_resample.hpp"
#include "ops/integer/weight_only_matmul.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/reduction/softmax.hpp"
#include "ops/signal/fft.hpp"

namespace ingot::translator {
namespace {

template <class... Primitives> bool is_one_of(const Node& node) { return ((node.as<Primitives>() != nullptr) || ...); }

/// The axes of its first operand along which a node combines elements, if it treats those of the others alone.
std::optional<Ints> combined_axes(const Node& node) {
  if (is_one_of<Map, Lookup, IntegerElementwise, BlockGather>(node)) return Ints{};
  if (is_one_of<MatMul, WeightOnlyMatMul, IntegerBatchMatMul, IntegerSoftmax, IntegerNormalize>(node))
    return Ints{node.inputs[0].rank() - 1};
  if (const auto* reduce = node.as<Reduce>()) return reduce->axes;
  if (const auto* reduce = node.as<ArgReduce>()) return Ints{reduce->axis};
  if (const auto* softmax = node.as<Softmax>()) return Ints{softmax->axis};
  if (const auto* norm = node.as<Normalize>()) return norm->axes;
  return std::nullopt;
}

} // namespace

const Stream& StreamedNode::operand(size_t position) const {
  if (!is_stream(position)) fail("it depends on the length of the clip");
  return known.at(node.inputs[position]);
}

const Stream& StreamedNode::sequence(size_t position) const {
  if (operand(position).sequences > 1) fail("it works along an axis that joins time with another");
  return operand(position);
}

std::vector<Stream> StreamedNode::stepwise(const std::function<Values(const Values&)>& function) const {
  result_axis();
  std::map<size_t, Stream> operands;
  int64_t delay = INT32_MIN;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (is_stream(i)) delay = std::max(delay, operands.emplace(i, operand(i)).first->second.least_delay());
  }
  Stream common = operands.empty() ? operand(0) : operands.begin()->second;
  const int64_t sequences = common.sequences;
  bool is_cut = false;
  Values blocks = node.inputs;
  Values heads = node.inputs;
  for (auto& [position, x] : operands) {
    if (x.sequences != sequences) fail("its operands join time with other axes in different ways");
    if (operands.size() > 1) common = x = streams.delayed(x, delay);
    blocks[position] = x.block;
    heads[position] = x.head;
    is_cut |= x.is_cut;
  }

  blocks = function(blocks);
  if (common.head) heads = function(heads);
  std::vector<Stream> results(blocks.size(), common);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].block = blocks[i];
    results[i].head = common.head ? heads[i] : Value{};
    results[i].axis = result_axis(i);
    results[i].is_cut = is_cut;
  }
  return results;
}

std::vector<Stream> StreamedNode::stepwise() const {
  return stepwise([&](const Values& operands) { return graph().add(node.primitive, operands); });
}

std::vector<Stream> stream_stepwise(const StreamedNode& s) {
  if (s.node.primitive->name() == "fft") {
    const bool has_all_bins = s.node.types[0].shape[1] == s.node.inputs[0].dim(1);
    return s.stepwise([&](const Values& operands) {
      return Values{fft(operands[0], has_all_bins ? Spectrum::two_sided : Spectrum::one_sided)};
    });
  }
  const std::optional<Ints> axes = combined_axes(s.node);
  if (!axes) return {};
  if (std::ranges::any_of(*axes, [&](int64_t axis) { return s.clip.grows(s.node.inputs[0].dim(axis)); }))
    fail("it combines all steps of the clip");
  return s.stepwise();
}

bool is_read_whole(const Node& node, size_t operand, const Clip& clip) {
  if (is_one_of<Resample, IntegerResample>(node)) return operand > 0;
  if (node.primitive->name() == "scatter") return operand < 2 && clip.grows(node.inputs[0].dim(1));
  if (const auto* gather = node.as<Gather>()) return operand == 1 && clip.grows(node.inputs[0].dim(gather->axis));
  if (node.as<Attention>() != nullptr) return operand > 2 && clip.grows(node.inputs[1].dim(-2));
  // What follows the whole clip never arrives.
  const auto* concat = node.as<Concat>();
  const auto grows = [&](Value part) { return clip.grows(part.dim(concat->axis)); };
  return concat != nullptr && std::ranges::any_of(std::span(node.inputs).first(operand), grows);
}

} // namespace ingot::translator
