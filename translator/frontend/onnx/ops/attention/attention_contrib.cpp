// The attention operators that ONNX Runtime's transformer optimiser writes for encoders and decoders.
#include <cfloat>

#include "frontend/common/integer_products.hpp"
#include "frontend/onnx/call.hpp"
#include "frontend/onnx/ops/attention/heads.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/indexing/indexing.hpp"

namespace ingot::translator {
namespace {

/// A vector holds where each sequence ends, and then perhaps where it starts or where it would lie without padding. Any
/// other mask is 0 for hidden keys.
Value unpadded_keys(const MultiHead& problem, Value mask) {
  const Dim batch = problem.queries.dim(0);
  if (mask.rank() == 2 || mask.rank() == 3) return unsqueeze(mask, axis_range(1, 5 - mask.rank())) > 0;
  if (mask.shape() == Shape{batch * 3 + 2}) return problem.is_before(slice(mask, 0, 0, batch));
  if (mask.shape() != Shape{batch * 2}) return problem.is_before(conform(mask, {batch}));
  const Values ends = split(mask, 0, {batch, batch});
  return logical_and(problem.is_before(ends[0]), logical_not(problem.is_before(ends[1])));
}

/// ONNX Runtime hides the future with the lowest float, and never from the last query.
void hide_future(MultiHead& problem, bool padding_is_as_low) {
  Graph& graph = problem.queries.graph();
  const Dim queries = problem.queries.dim(2);
  const Dim keys = problem.keys.dim(2);
  if (always_equal(problem.offset + queries, keys) && !padding_is_as_low && !problem.wanted_scores) {
    problem.keys_after = 0;
  } else if (queries != 1) {
    const Value own = problem.positions();
    const Value visible =
        logical_or(iota(graph, keys) <= own, equal(own, size_scalar(graph, problem.offset + queries - 1)));
    Value& bias = problem.masks.bias;
    bias = where(visible, bias ? bias : scalar(graph, 0, problem.queries.dtype()), -FLT_MAX);
  }
}

void add_scale_and_masks(const Call& c, MultiHead& problem, Value padding, Value bias) {
  problem.scale = c.real("scale", 0);
  const double filler = c.real("mask_filter_value", -10000);
  if (padding) problem.hide_unless(unpadded_keys(problem, padding), filler);
  if (c.flag("unidirectional", 0)) hide_future(problem, padding && filler <= -FLT_MAX);
  if (bias) problem.add_bias(bias);
}

/// `projected` holds the queries, keys and values side by side, and `past` is [2, batch, heads, tokens, depth].
Values self_attention(const Call& c, Value projected, Value padding, Value past, Value bias) {
  if (c.flag("do_rotary", 0) || c.flag("past_present_share_buffer", 0)) {
    fail("do_rotary and past_present_share_buffer are not supported; export the model without this fusion");
  }
  c.ignore({"rotary_embedding_dim"}); // It serves only do_rotary.
  const Ints widths = c.integers("qkv_hidden_sizes", Ints(3, projected.dim(-1).value() / 3));
  if (widths.size() != 3) fail("qkv_hidden_sizes must hold three sizes, not {}", to_string(widths));
  const Values parts = split(projected, -1, to_shape(widths));
  const int64_t heads = c.integer("num_heads");
  MultiHead problem{split_heads(parts[0], heads), split_heads(parts[1], heads), split_heads(parts[2], heads)};
  if (past) {
    const Values halves = split(past, 0, {1, 1});
    problem.remember(squeeze(halves[0], {0}), squeeze(halves[1], {0}));
  }
  add_scale_and_masks(c, problem, padding, bias);
  return {join_heads(attend(problem).heads), c.wants_output(1) ? stack({problem.keys, problem.values}, 0) : Value{}};
}

Values float_attention(const Call& c) {
  const Value product = matmul(c[0], c[1]);
  return self_attention(c, c.has_input(2) ? product + c[2] : product, c.optional(3), c.optional(4), c.optional(5));
}

Values quantized_attention(const Call& c) {
  const Value product = scaled_product({c[0], c[3], c.optional(6)}, {c[1], c[4], c.optional(7)});
  return self_attention(c, product + c[2], c.optional(5), c.optional(8), {});
}

Values multi_head_attention(const Call& c) {
  if (c.has_input(8) || c.has_input(9))
    fail("a cache that is shared between past and present is not supported; export the model without it");
  c.ignore({"num_heads"}); // Packed operands tell it.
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
  if (c.wants_output(3)) problem.wanted_scores = ScoreStage::masked;
  problem.remember(c.optional(6), c.optional(7));
  add_scale_and_masks(c, problem, c.optional(4), c.optional(5));
  const Attended result = attend(problem);
  return {join_heads(result.heads), problem.keys, problem.values, result.scores};
}

} // namespace

void add_attention_contrib_ops(Operators& ops) {
  ops.add("Attention", microsoft(), float_attention);
  ops.add("QAttention", microsoft(), quantized_attention);
  ops.add("MultiHeadAttention", microsoft(), multi_head_attention);
}

} // namespace ingot::translator
