// Attention and rotary embeddings, of ONNX and of ONNX Runtime.
#include <cmath>

#include "import/call.hpp"
#include "import/heads.hpp"
#include "ir/primitives/indexing.hpp"
#include "ir/primitives/matmul.hpp"

namespace ingot::translator {
namespace {

Value as_heads(const Call& c, Value x, const std::string& count) {
  if (x.rank() != 4) return split_heads(x, c.integer(count));
  c.ignore({count});
  return x;
}

/// Puts the keys and values of earlier tokens in front, if there are any.
void remember(MultiHead& problem, Value past_keys, Value past_values, bool causal) {
  if (causal) problem.causal_offset = past_keys ? past_keys.dim(2) : 0;
  if (past_keys) problem.keys = concat({past_keys, problem.keys}, 2);
  if (past_values) problem.values = concat({past_values, problem.values}, 2);
}

/// Whether each key comes before its sequence's entry in `ends`, as [batch, 1, 1, keys].
Value before(const MultiHead& problem, Value ends) {
  return iota(ends.graph(), problem.keys.dim(2)) < unsqueeze(cast(ends, DType::i64), {1, 2, 3});
}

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
  problem.bias = concat({problem.bias, full(c.graph(), rest, -HUGE_VAL, problem.bias.dtype())}, -1);
}

Values onnx_attention(const Call& c) {
  MultiHead problem{as_heads(c, c[0], "q_num_heads"), as_heads(c, c[1], "kv_num_heads"),
                    as_heads(c, c[2], "kv_num_heads")};
  problem.scale = c.real("scale", 0);
  problem.softcap = c.real("softcap");
  remember(problem, c.optional(4), c.optional(5), c.flag("is_causal"));
  if (c.has_input(3)) add_onnx_mask(c, problem);
  if (c.has_input(6)) problem.hide_unless(before(problem, c[6]), -HUGE_VAL);
  c.ignore({"qk_matmul_output_mode"}); // It serves only the last output.
  if (c.wants_output(3)) {
    const int64_t mode = c.integer("qk_matmul_output_mode");
    if (mode < 0 || mode > 3) fail("qk_matmul_output_mode must be from 0 to 3, not {}", mode);
    problem.wanted_scores = static_cast<ScoreStage>(mode);
  }
  const Attended result = attend(problem);
  return {c[0].rank() == 4 ? result.heads : join_heads(result.heads), problem.keys, problem.values, result.scores};
}

/// A vector holds where each sequence ends, and then perhaps where it starts. Any other mask is 0 for hidden keys.
void add_padding_mask(const Call& c, MultiHead& problem, Value mask) {
  const double penalty = c.real("mask_filter_value", -10000);
  const Dim batch = problem.queries.dim(0);
  if (mask.rank() == 2 || mask.rank() == 3) {
    problem.hide_unless(unsqueeze(mask, axis_range(1, 5 - mask.rank())) > 0, penalty);
  } else if (mask.shape() == Shape{batch * 2}) {
    const Values ends = split(mask, 0, {batch, batch});
    problem.hide_unless(logical_and(before(problem, ends[0]), logical_not(before(problem, ends[1]))), penalty);
  } else {
    problem.hide_unless(before(problem, conform(mask, {batch})), penalty);
  }
}

Values microsoft_attention(const Call& c) {
  if (c.flag("do_rotary", 0) || c.flag("past_present_share_buffer", 0)) {
    fail("do_rotary and past_present_share_buffer are not supported; export the model without this fusion");
  }
  c.ignore({"mask_filter_value", "rotary_embedding_dim"}); // These serve only a mask and do_rotary.
  const Value product = matmul(c[0], c[1]);
  const int64_t third = product.dim(-1).value() / 3;
  const Ints widths = c.integers("qkv_hidden_sizes", Ints(3, third));
  if (widths.size() != 3) fail("qkv_hidden_sizes must hold three sizes, not {}", to_string(widths));
  const Values parts = split(c.has_input(2) ? product + c[2] : product, -1, to_shape(widths));
  MultiHead problem{as_heads(c, parts[0], "num_heads"), as_heads(c, parts[1], "num_heads"),
                    as_heads(c, parts[2], "num_heads")};
  problem.scale = c.real("scale", 0);
  const auto past = [&](int64_t part) { return c.has_input(4) ? squeeze(split(c[4], 0, {1, 1})[part], {0}) : Value{}; };
  remember(problem, past(0), past(1), c.flag("unidirectional", 0));
  if (c.has_input(3)) add_padding_mask(c, problem, c[3]);
  if (c.has_input(5)) problem.add_bias(c[5]);
  return {join_heads(attend(problem).heads), c.wants_output(1) ? stack({problem.keys, problem.values}, 0) : Value{}};
}

Values multi_head_attention(const Call& c) {
  if (c.has_input(8) || c.has_input(9))
    fail("a cache that is shared between past and present is not supported; export the model without it");
  c.ignore({"mask_filter_value", "num_heads"}); // These serve only a mask and operands without an axis of heads.
  // Packed operands are [batch, tokens, heads, 2 or 3, depth].
  Values parts;
  for (size_t input = 0; input < 3 && c.has_input(input); ++input) {
    const Value x = c[input];
    if (x.rank() != 5) parts.push_back(as_heads(c, x, "num_heads"));
    for (int64_t i = 0; x.rank() == 5 && i < x.dim(3).value(); ++i)
      parts.push_back(transpose(squeeze(slice(x, 3, i, 1), {3}), {0, 2, 1, 3}));
  }
  if (parts.size() != 3) fail("the first inputs must hold queries, keys and values");
  if (c.has_input(3)) {
    const auto width = [&](size_t i) { return parts[i].dim(1) * parts[i].dim(3); };
    const Values biases = split(c[3], 0, {width(0), width(1), width(2)});
    // Keys and values that come as heads have had their bias.
    const size_t biased = c.has_input(1) && c[1].rank() == 4 ? 1 : 3;
    for (size_t i = 0; i < biased; ++i)
      parts[i] = split_heads(join_heads(parts[i]) + biases[i], parts[i].dim(1).value());
  }

  MultiHead problem{parts[0], parts[1], parts[2]};
  problem.scale = c.real("scale", 0);
  remember(problem, c.optional(6), c.optional(7), c.flag("unidirectional", 0));
  if (c.has_input(4)) add_padding_mask(c, problem, c[4]);
  if (c.has_input(5)) problem.add_bias(c[5]);
  if (c.wants_output(3)) problem.wanted_scores = ScoreStage::masked;
  const Attended result = attend(problem);
  return {join_heads(result.heads), problem.keys, problem.values, result.scores};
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
  ops.add("Attention", microsoft(), microsoft_attention);
  ops.add("MultiHeadAttention", microsoft(), multi_head_attention);
  ops.add("RotaryEmbedding", microsoft(), microsoft_rotary_embedding);
}

} // namespace ingot::translator
