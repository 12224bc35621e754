#include "import/heads.hpp"

#include <cmath>

#include "ir/builder.hpp"
#include "ir/primitives/attention.hpp"
#include "ir/primitives/indexing.hpp"
#include "ir/primitives/matmul.hpp"
#include "ir/primitives/reduce.hpp"
#include "ir/primitives/softmax.hpp"

namespace ingot::translator {
namespace {

/// For what the fused kernel does not offer: float64, a cap, or the scores themselves.
Attended attend_in_steps(MultiHead p) {
  const Value scaled = matmul(p.queries, move_axis(p.keys, -1, -2)) * p.scale;
  const Value capped = p.softcap > 0 ? tanh(scaled / p.softcap) * p.softcap : scaled;
  if (p.causal_offset) {
    Graph& graph = scaled.graph();
    const Value last_visible = unsqueeze(iota(graph, scaled.dim(-2)), {1}) + size_scalar(graph, *p.causal_offset);
    p.hide_unless(iota(graph, scaled.dim(-1)) <= last_visible, -HUGE_VAL);
  }
  const Value masked = p.bias ? capped + p.bias : capped;
  Value weights = softmax(masked, -1);
  if (p.bias) weights = where(equal(reduce(masked, Fold::max, {-1}), -HUGE_VAL), 0, weights);
  const Values stages{scaled, capped, masked, weights};
  return {matmul(weights, p.values), p.wanted_scores ? stages[static_cast<size_t>(*p.wanted_scores)] : Value{}};
}

/// [batch, heads, ...] as [batch, groups, heads of a group, ...].
Value in_groups(Value x, const Dim& groups) {
  x = with_rank(x, 4);
  if (x.dim(1) == 1) return unsqueeze(x, {1});
  return reshape(x, {x.dim(0), groups, floor_div(x.dim(1), groups), x.dim(2), x.dim(3)});
}

Value without_groups(Value x) { return x ? reshape(x, {x.dim(0), x.dim(1) * x.dim(2), x.dim(3), x.dim(4)}) : x; }

} // namespace

Value split_heads(Value x, int64_t heads) {
  if (x.rank() != 3 || heads <= 0 || x.dim(2).value() % heads != 0)
    fail("cannot split {} into {} heads", to_string(x.shape()), heads);
  return transpose(reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2).value() / heads}), {0, 2, 1, 3});
}

Value join_heads(Value x) { return reshape(transpose(x, {0, 2, 1, 3}), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)}); }

Value rotate_heads(Value x, Value cosines, Value sines, bool interleaved) {
  const Dim pairs = cosines.dim(-1);
  require_at_least(x.graph(), x.dim(3), pairs * 2,
                   text("{} pairs do not fit into the heads {}", to_string(pairs), to_string(x.shape())));
  x = transpose(x, {0, 2, 1, 3});
  cosines = unsqueeze(cosines, {-2});
  sines = unsqueeze(sines, {-2});
  const Value first = slice(x, 3, 0, pairs, interleaved ? 2 : 1);
  const Value second = slice(x, 3, interleaved ? 1 : pairs, pairs, interleaved ? 2 : 1);
  const Values turned{first * cosines - second * sines, first * sines + second * cosines};
  const Value front = reshape(stack(turned, interleaved ? 4 : 3), {x.dim(0), x.dim(1), x.dim(2), pairs * 2});
  return transpose(concat({front, slice(x, 3, pairs * 2, x.dim(3) - pairs * 2)}, 3), {0, 2, 1, 3});
}

void MultiHead::add_bias(Value more) {
  more = cast(more, queries.dtype());
  bias = bias ? bias + more : more;
}

void MultiHead::hide_unless(Value visible, double penalty) {
  add_bias(where(visible, scalar(visible.graph(), 0, queries.dtype()), penalty));
}

Attended attend(MultiHead p) {
  for (const Value operand : {p.queries, p.keys, p.values}) {
    if (operand.rank() != 4) fail("{} is not [batch, heads, tokens, depth]", to_string(operand.shape()));
  }
  if (p.scale == 0) p.scale = 1 / std::sqrt(static_cast<double>(p.queries.dim(3).value()));
  p.values = cast(p.values, p.queries.dtype());

  const Dim groups = p.keys.dim(1);
  const bool grouped = groups != p.queries.dim(1) && groups != 1;
  for (Value* operand : {&p.queries, &p.keys, &p.values, &p.bias}) {
    if (grouped && *operand) *operand = in_groups(*operand, groups);
  }
  const bool fuses = p.queries.dtype() == DType::f32 && p.softcap <= 0 && !p.wanted_scores;
  const Attended result =
      fuses
          ? Attended{attention(p.queries, p.keys, p.values, p.bias, {p.scale, p.causal_offset, ZeroFor::fully_masked})}
          : attend_in_steps(p);
  return grouped ? Attended{without_groups(result.heads), without_groups(result.scores)} : result;
}

} // namespace ingot::translator
