// GroupQueryAttention, with which ONNX Runtime's tools write language models.
#include <cmath>

#include "frontend/common/operand_values.hpp"
#include "frontend/onnx/call.hpp"
#include "frontend/onnx/ops/attention/heads.hpp"
#include "frontend/onnx/ports.hpp"
#include "ops/indexing/cache_update.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/indexing/pad.hpp"

namespace ingot::translator {
namespace {

void refuse_other_caches(const Call& c) {
  if (c.string("k_quant_type", "NONE") != "NONE" || c.string("v_quant_type", "NONE") != "NONE")
    fail("a quantised cache is not supported; export the model with a float one");
  if (c.flag("sliding_window_cache", 0)) fail("sliding_window_cache is not supported; export the model without it");
  // These serve only a quantised cache and the weights of norms, which are refused.
  c.ignore({"kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"});
}

/// Without keys, the first input holds the heads of queries, keys and values side by side.
MultiHead new_tokens(const Call& c) {
  const int64_t heads = c.integer("num_heads");
  const int64_t groups = c.integer("kv_num_heads");
  if (groups < 1 || heads < 1 || heads > INT32_MAX || heads % groups != 0)
    fail("{} heads cannot form {} groups", heads, groups);
  if (!c.has_input(1)) {
    const Values parts = split(split_heads(c[0], heads + 2 * groups), 1, {heads, groups, groups});
    return {parts[0], parts[1], parts[2]};
  }
  const Value queries = split_heads(c[0], heads);
  const Shape shape{queries.dim(0), groups, queries.dim(2), queries.dim(3)};
  return {queries, conform(split_heads(c[1], groups), shape), conform(split_heads(c[2], groups), shape)};
}

/// `slots` are those of the new tokens in the cache, [batch, tokens].
void rotate(const Call& c, MultiHead& problem, Value slots) {
  const bool interleaved = c.flag("rotary_interleaved", 0);
  if (!c.flag("do_rotary", 0)) {
    for (const size_t input : {7, 8, 9}) c.ignore_input(input);
    return;
  }
  const Value positions = c.has_input(9) ? conform(c[9], slots.shape()) : slots;
  const Value cosines = gather(c[7], positions, 0);
  const Value sines = gather(c[8], positions, 0);
  for (Value* heads : {&problem.queries, &problem.keys}) *heads = rotate_heads(*heads, cosines, sines, interleaved);
}

/// The present keys or values, output number `output`: each sequence's past up to its entry in `starts`, then the new
/// tokens, and then zeros.
Value appended(const Call& c, size_t output, Value tokens, Value starts, const Dim& total) {
  const Value past = c[output + 2];
  const bool is_state = static_cast<bool>(state_fed_by(c, output));
  Dim room = max(past.dim(2), total);
  if (is_state && past.dim(2).is_constant()) {
    room = past.dim(2);
    require_at_least(c.graph(), room, total, "the cache is too short for the tokens; give its length a range",
                     Status::bound_exceeded);
  }
  const Value grown = pad(past, {0, 0, 0, 0}, {0, 0, max(room - past.dim(2), 0), 0});
  // No run reads a state beyond its total, so no run need clear it there.
  return update_cache(conform(grown, {tokens.dim(0), tokens.dim(1), room, tokens.dim(3)}), tokens, starts, 2,
                      is_state ? total : room);
}

void read_softmax(const Call& c, MultiHead& problem) {
  problem.scale = c.real("scale", 0);
  problem.softcap = c.real("softcap", 0);
  problem.hiding = Hiding::replace;
  if (c.flag("causal", 1)) problem.keys_after = 0;
  // The window counts the query's own key.
  if (const int64_t window = c.integer("local_window_size", -1); window >= 0) problem.keys_before = window - 1;
  if (c.flag("smooth_softmax", 0)) problem.sinks = scalar(c.graph(), 0, DType::f32);
  if (c.has_input(11)) problem.sinks = c[11];

  const int64_t stage = c.integer("qk_output", 0);
  if (stage < 0 || stage > 2) fail("qk_output must be from 0 to 2, not {}", stage);
  if (stage > 0 && c.wants_output(3)) problem.wanted_scores = stage == 1 ? ScoreStage::masked : ScoreStage::weights;
}

Values group_query_attention(const Call& c) {
  refuse_other_caches(c);
  Graph& graph = c.graph();
  MultiHead problem = new_tokens(c);
  read_softmax(c, problem);
  const Dim tokens = problem.queries.dim(2);
  const bool has_past = c.has_input(3) || c.has_input(4);
  if (has_past && (c[3].rank() != 4 || c[4].rank() != 4)) fail("the past must be [batch, heads, tokens, depth]");
  const Dim past = has_past ? c[3].dim(2) : 0;

  const std::string complaint = "the lengths do not fit the past and the new tokens";
  const std::optional<Dim> known_total = known_size(c[6]);
  const Dim total =
      known_total ? *known_total : measure(c[6], 0, (past + tokens).upper(), "total", Status::invalid_value);
  // The operator allows a shorter total too, but that suits only a cache of a fixed size.
  if (!has_past || !past.is_constant()) c.scope().importer.sizes.equate(total, past + tokens);
  require_at_least(graph, total, tokens, complaint, Status::invalid_value);
  const Value lengths = cast(reshape(c[5], {problem.queries.dim(0)}), DType::i64) + 1;
  // A prompt that is padded on the right has fewer keys than tokens.
  const Value starts = maximum(lengths - size_scalar(graph, tokens), 0);
  require_all(logical_and(starts <= size_scalar(graph, past), lengths <= size_scalar(graph, total)), complaint);

  rotate(c, problem, unsqueeze(starts, {1}) + iota(graph, tokens));
  if (has_past) {
    problem.keys = appended(c, 1, problem.keys, starts, total);
    problem.values = appended(c, 2, problem.values, starts, total);
  } else {
    require_equal(graph, total, tokens, complaint, Status::invalid_value);
  }
  const Value present_keys = problem.keys;
  const Value present_values = problem.values;

  if (has_past) problem.keep_keys(0, total);
  if (c.has_input(10)) problem.add_bias(c[10]);
  problem.use_cache(lengths, 0);
  const auto [heads, scores] = attend(problem);
  return {join_heads(heads), present_keys, present_values,
          scores ? where(equal(scores, -HUGE_VAL), 0, scores) : scores};
}

} // namespace

void add_group_query_attention_ops(Operators& ops) {
  ops.add("GroupQueryAttention", microsoft(), group_query_attention);
}

} // namespace ingot::translator
