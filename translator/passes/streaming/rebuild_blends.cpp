// Turns linear upsampling, which PyTorch's newer exporter spells as a + (b - a) * weight of two gathers, into one
// resample. Only together do its tables repeat: where a position is nearly whole, rounding decides what each one holds.
#include <algorithm>

#include "ops/indexing/gather.hpp"
#include "ops/indexing/view.hpp"
#include "ops/integer/integer_ops.hpp"
#include "ops/vision/resample.hpp"
#include "passes/patterns.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// `near` and `far` are the same views of two gathers.
Value blend(Value near, Value far, Value weights) {
  Value first = near;
  for (; is_rearranged(first) && is_rearranged(far) && first.type() == far.type(); first = first.operand(0)) {
    if (first.node->primitive->attributes() != far.node->primitive->attributes()) return {};
    far = far.operand(0);
  }
  const auto* lookup = first.from<Gather>();
  if (lookup == nullptr || far.from<Gather>() == nullptr || far.from<Gather>()->axis != lookup->axis ||
      first.operand(0) != far.operand(0) || first.operand(1).rank() != 1 || first.type() != far.type())
    return {};
  const Dim outputs = first.dim(lookup->axis);
  if (outputs.is_constant() || element_count(weights.shape()) != outputs ||
      std::ranges::count(near.shape(), outputs) != 1 || std::ranges::count(weights.shape(), outputs) != 1)
    return {};
  const Value share = reshape(weights, {outputs});
  const ResampledAxis axis{lookup->axis, stack({first.operand(1), cast(far.operand(1), first.operand(1).dtype())}, 1),
                           stack({1 - share, share}, 1)};
  return with_same_views(near, first, resample(first.operand(0), {axis}));
}

Value rebuild(Value sum) {
  for (const auto& [near, rest] : match_either_way(sum, MapOp::add)) {
    for (const auto& [change, weights] : match_either_way(rest, MapOp::mul)) {
      const auto ends = match(change, MapOp::sub);
      if (!ends || !near.value || !weights.value || !ends->front().value || ends->back().value != near.value) continue;
      if (is_float(sum.dtype()) && near.value.type() == sum.type())
        return blend(near.value, ends->front().value, weights.value);
    }
  }
  return {};
}

} // namespace

bool rebuild_blends(Graph& graph, const Options& /*options*/) { return rewrite(graph, value_rule(rebuild)); }

} // namespace ingot::translator
