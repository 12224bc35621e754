#include "frontend/onnx/ops/attention/heads.hpp"

#include <cmath>

#include "frontend/onnx/call.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/dense/rotary.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/reduction/softmax.hpp"

namespace ingot::translator {
namespace {

/// Adds a mask for the keys that a query does not see.
void spell_out_window(MultiHead& p) {
  if (!p.keys_before && !p.keys_after) return;
  const Value distance = iota(p.keys.graph(), p.keys.dim(2)) - p.positions();
  const Value early = p.keys_after ? distance <= static_cast<double>(*p.keys_after) : Value{};
  const Value late = p.keys_before ? distance >= static_cast<double>(-*p.keys_before) : Value{};
  p.hide_unless(early && late ? logical_and(early, late) : early ? early : late, -HUGE_VAL, p.hiding);
  p.keys_before = p.keys_after = std::nullopt;
}

std::optional<Band> band_of(const MultiHead& p) {
  if (!p.keys_before && !p.keys_after) return std::nullopt;
  return Band{p.keys_before ? std::optional(p.offset - *p.keys_before) : std::nullopt,
              p.keys_after ? p.offset + *p.keys_after : p.keys.dim(-2), p.hiding};
}

/// Drops the limits that hide nothing, and the keys that have left the window of every query.
void narrow_window(MultiHead& p) {
  const int64_t farthest = p.keys.dim(2).upper() + p.queries.dim(2).upper();
  if (p.keys_before >= farthest) p.keys_before.reset();
  if (p.keys_after >= farthest) p.keys_after.reset();
  if (!p.keys_before || p.offsets || p.wanted_scores) return;
  const Dim forgotten = min(max(p.offset - *p.keys_before, 0), p.keys.dim(2));
  p.keep_keys(forgotten, max(p.keys.dim(2) - forgotten, 0));
  p.offset = p.offset - forgotten;
}

Value weigh(Value scores, Value sinks) {
  if (!sinks) return softmax(scores, -1);
  Shape column = scores.shape();
  column.back() = 1;
  return slice(softmax(concat({scores, expand(sinks, column)}, -1), -1), -1, 0, scores.dim(-1));
}

/// For what the fused kernel does not offer: float64, a cap, sinks, or the scores themselves.
Attended attend_in_steps(const MultiHead& p) {
  const auto& [bias, cover] = p.masks;
  const Value scaled = matmul(p.queries, move_axis(p.keys, -1, -2)) * p.scale;
  const Value capped = p.softcap > 0 ? tanh(scaled / p.softcap) * p.softcap : scaled;
  const Value covered = cover ? where(equal(cover, 0), capped, cover) : capped;
  const Value masked = bias ? covered + bias : covered;
  Value weights = weigh(masked, p.sinks);
  if (const Value both = bias && cover ? bias + cover : bias ? bias : cover)
    weights = where(equal(reduce(with_rank(both, masked.rank()), Fold::max, {-1}), -HUGE_VAL), 0, weights);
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

Value rotate_neighbours(Value x, Value cosines, Value sines) {
  const Value first = slice(x, -1, 0, cosines.dim(-1), 2);
  const Value second = slice(x, -1, 1, cosines.dim(-1), 2);
  return stack({first * cosines - second * sines, first * sines + second * cosines}, x.rank());
}

} // namespace

Value split_heads(Value x, int64_t heads) {
  if (x.rank() != 3 || heads <= 0 || x.dim(2).value() % heads != 0)
    fail("cannot split {} into {} heads", to_string(x.shape()), heads);
  return transpose(reshape(x, {x.dim(0), x.dim(1), heads, x.dim(2).value() / heads}), {0, 2, 1, 3});
}

Value join_heads(Value x) { return reshape(transpose(x, {0, 2, 1, 3}), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)}); }

Value as_heads(const Call& c, Value x, const std::string& count_attribute) {
  if (x.rank() != 4) return split_heads(x, c.integer(count_attribute));
  if (const int64_t count = c.integer(count_attribute, 0); count != 0)
    require_equal(x.graph(), x.dim(1), count, text("{} does not fit {}", count_attribute, to_string(x.shape())));
  return x;
}

Value rotate_heads(Value x, Value cosines, Value sines, bool interleaved) {
  const Dim pairs = cosines.dim(-1);
  require_at_least(x.graph(), x.dim(3), pairs * 2,
                   text("{} pairs do not fit into the heads {}", to_string(pairs), to_string(x.shape())));
  x = transpose(x, {0, 2, 1, 3});
  cosines = unsqueeze(cosines, {-2});
  sines = unsqueeze(sines, {-2});
  const Value part = slice(x, 3, 0, pairs * 2);
  const Value turned = interleaved ? rotate_neighbours(part, cosines, sines)
                                   : rotate_halves(in_halves(part), unsqueeze(cosines, {-2}), unsqueeze(sines, {-2}));
  const Value front = reshape(turned, part.shape());
  return transpose(concat({front, slice(x, 3, pairs * 2, x.dim(3) - pairs * 2)}, 3), {0, 2, 1, 3});
}

void MultiHead::remember(Value past_keys, Value past_values) {
  if (!past_keys && !past_values) return;
  if (!past_keys || !past_values) fail("past keys and past values must come together");
  offset = past_keys.dim(2);
  keys = concat({past_keys, keys}, 2);
  values = concat({past_values, values}, 2);
}

void MultiHead::use_cache(Value lengths, const Dim& least_offset) {
  Graph& graph = lengths.graph();
  const Dim room = keys.dim(2);
  const bool is_single = queries.dim(0) == 1;
  const std::string complaint = "a sequence's length does not fit its keys";
  if (!is_single) require_all(lengths >= 0, complaint);
  const Dim longest = measure(is_single ? lengths : maximum(reduce(lengths, Fold::max, {0}), 0), 0, room.upper(),
                              "keys", Status::invalid_value);
  require_at_least(graph, room, longest, complaint, Status::invalid_value);
  if (is_single) {
    offset = max(longest - queries.dim(2), least_offset);
  } else {
    offsets = maximum(lengths - size_scalar(graph, queries.dim(2)), size_scalar(graph, least_offset));
  }
  if (!wanted_scores) keep_keys(0, longest);
  if (wanted_scores || !is_single) hide_unless(is_before(lengths), -HUGE_VAL, Hiding::replace);
}

Value MultiHead::is_before(Value ends) const {
  return iota(ends.graph(), keys.dim(2)) < unsqueeze(cast(ends, DType::i64), {1, 2, 3});
}

Value MultiHead::positions() const {
  Graph& graph = queries.graph();
  return iota_along(graph, queries.dim(2), 2, 4) +
         (offsets ? unsqueeze(offsets, {1, 2, 3}) : size_scalar(graph, offset));
}

void MultiHead::add_bias(Value more) {
  more = cast(more, queries.dtype());
  masks.bias = masks.bias ? masks.bias + more : more;
}

void MultiHead::hide_unless(Value visible, double filler, Hiding how) {
  const Value zero = scalar(visible.graph(), 0, queries.dtype());
  if (how == Hiding::add) return add_bias(where(visible, zero, filler));
  masks.cover = where(visible, masks.cover ? masks.cover : zero, filler);
}

void MultiHead::keep_keys(const Dim& first, const Dim& count) {
  const Dim all = keys.dim(2);
  if (first == 0 && count == all) return;
  for (Value* mask : {&masks.bias, &masks.cover}) {
    if (!*mask || mask->rank() == 0 || mask->dim(-1) == 1) continue;
    Shape shape = mask->shape();
    shape.back() = all;
    *mask = slice(expand(*mask, shape), -1, first, count);
  }
  require_equal(keys.graph(), values.dim(2), all, "the keys and the values differ in number");
  keys = slice(keys, 2, first, count);
  values = slice(values, 2, first, count);
}

Attended attend(MultiHead p) {
  for (const Value operand : {p.queries, p.keys, p.values}) {
    if (operand.rank() != 4) fail("{} is not [batch, heads, tokens, depth]", to_string(operand.shape()));
  }
  if (p.scale == 0) p.scale = 1 / std::sqrt(static_cast<double>(p.queries.dim(3).value()));
  p.values = cast(p.values, p.queries.dtype());

  if (p.sinks) p.sinks = reshape(cast(p.sinks, p.queries.dtype()), {1, element_count(p.sinks.shape()), 1, 1});
  narrow_window(p);
  const bool fuses = p.queries.dtype() == DType::f32 && p.softcap <= 0 && !p.sinks && !p.wanted_scores;
  if (!fuses || p.offsets) spell_out_window(p);

  const Dim groups = p.keys.dim(1);
  const bool grouped = groups != p.queries.dim(1) && groups != 1;
  for (Value* operand : {&p.queries, &p.keys, &p.values, &p.masks.bias, &p.masks.cover, &p.sinks}) {
    if (grouped && *operand) *operand = in_groups(*operand, groups);
  }
  const Attended result =
      fuses ? Attended{attention(p.queries, p.keys, p.values, p.masks, {p.scale, band_of(p), ZeroFor::fully_masked})}
            : attend_in_steps(p);
  return grouped ? Attended{without_groups(result.heads), without_groups(result.scores)} : result;
}

} // namespace ingot::translator
