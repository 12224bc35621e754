// ONNX's Attention, and rotary embeddings.
#include <cmath>

#include "frontend/onnx/call.hpp"
#include "frontend/onnx/ops/attention/heads.hpp"
#include "ops/indexing/indexing.hpp"

namespace ingot::translator {
namespace {

void add_onnx_mask(const Call& c, MultiHead& problem) {
  const Value mask = c[3];
  if (mask.dtype() == DType::boolean) {
    problem.hide_unless(mask, -HUGE_VAL);
  } else {
    problem.add_bias(mask);
  }
  // A mask that is too short hides the keys that it does not reach.
  if (mask.rank() == 0 || (mask.dim(-1) == 1 && c.opset() < 24) || always_equal(mask.dim(-1), problem.keys.dim(2)))
    return;
  Shape rest = mask.shape();
  rest.back() = problem.keys.dim(2) - mask.dim(-1);
  Value& bias = problem.masks.bias;
  bias = concat({bias, full(c.graph(), rest, -HUGE_VAL, bias.dtype())}, -1);
}

std::optional<int64_t> window_size(const Call& c, const std::string& name) {
  const int64_t size = c.integer(name, -1);
  if (size < -1) fail("{} must be -1 or more, not {}", name, size);
  return size >= 0 ? std::optional(size) : std::nullopt;
}

Values onnx_attention(const Call& c) {
  MultiHead problem{as_heads(c, c[0], "q_num_heads"), as_heads(c, c[1], "kv_num_heads"),
                    as_heads(c, c[2], "kv_num_heads")};
  problem.scale = c.real("scale", 0);
  // Here a scale of zero is meant, and not the default.
  if (c.has("scale") && problem.scale == 0) problem.queries = problem.queries * 0;
  problem.softcap = c.real("softcap");
  problem.keys_before = window_size(c, "left_window_size");
  problem.keys_after = window_size(c, "right_window_size");
  if (c.flag("is_causal")) problem.keys_after = 0;
  const int64_t mode = c.integer("qk_matmul_output_mode");
  if (mode < 0 || mode > 3) fail("qk_matmul_output_mode must be from 0 to 3, not {}", mode);
  if (c.wants_output(3)) problem.wanted_scores = static_cast<ScoreStage>(mode);

  problem.remember(c.optional(4), c.optional(5));
  const Value present_keys = problem.keys;
  const Value present_values = problem.values;
  if (c.has_input(3)) add_onnx_mask(c, problem);
  if (c.has_input(6)) {
    if (c.has_input(4)) fail("nonpad_kv_seqlen cannot be combined with past keys");
    problem.use_cache(conform(cast(c[6], DType::i64), {problem.queries.dim(0)}), -problem.queries.dim(2));
  }
  const Attended result = attend(problem);
  return {c[0].rank() == 4 ? result.heads : join_heads(result.heads), present_keys, present_values, result.scores};
}

/// Without positions, the tables have a row for each token.
Value rotary_embedding(const Call& c, int64_t heads, Value cosines, Value sines, Value positions) {
  const Value x = c[0].rank() == 4 ? c[0] : split_heads(c[0], heads);
  const int64_t rotated = c.integer("rotary_embedding_dim", 0);
  const Dim pairs = rotated != 0 ? rotated / 2 : floor_div(x.dim(3), 2);
  const auto rows = [&](Value table) {
    table = slice_range(table, -1, 0, pairs);
    return positions ? gather(table, positions, 0) : table;
  };
  const Value result = rotate_heads(x, rows(cosines), rows(sines), c.flag("interleaved", 0));
  return c[0].rank() == 4 ? result : join_heads(result);
}

Value microsoft_rotary_embedding(const Call& c) {
  if (c.flag("is_packed_batching", 0)) fail("is_packed_batching is not supported");
  if (c.real("scale", 1) != 1) fail("a scale other than 1 is not supported");
  const int64_t given = c.integer("num_heads", 0);
  const int64_t heads = given != 0 ? given : floor_div(c[0].dim(-1), c[2].dim(-1) * 2).value();
  // A single position is that of the first token.
  const Value positions = c[1].rank() <= 1 ? c[1] + iota(c.graph(), c[0].dim(-2)) : c[1];
  return rotary_embedding(c, heads, c[2], c[3], positions);
}

} // namespace

void add_attention_ops(Operators& ops) {
  ops.add("Attention", since(23), onnx_attention);
  ops.add("RotaryEmbedding", since(23),
          [](Call& c) { return rotary_embedding(c, c.integer("num_heads", 0), c[1], c[2], c.optional(3)); });
  ops.add("RotaryEmbedding", microsoft(), microsoft_rotary_embedding);
}

} // namespace ingot::translator
