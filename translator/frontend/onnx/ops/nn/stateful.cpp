// Operators that carry a state along a sequence. Before opset 29, ONNX's functions define those that exist.
#include <cmath>

#include "frontend/onnx/ops/control/loop_builder.hpp"
#include "ops/dense/conv.hpp"
#include "ops/dense/matmul.hpp"

namespace ingot::translator {
namespace {

/// One position along the first axis, inside a loop.
Value row(Value rows, Graph& body, const Dim& position) {
  return squeeze(slice(body.capture(rows), 0, position, 1), {0});
}

Values causal_conv(Call& c) {
  const Value x = c[0];
  if (x.rank() != 3 || c[1].rank() != 3) fail(Status::shape_mismatch, "its input and weights need 3 axes");
  const int64_t taps = c[1].dim(2).value();
  const int64_t dilation = c.integer("dilation", 1);
  if (taps < 1 || dilation < 1) fail("its kernel size and dilation must be positive");
  const Shape history{x.dim(0), x.dim(1), Dim(taps - 1) * dilation};
  const Value past = c.has_input(3) ? conform(c[3], history) : full(c.graph(), history, 0, x.dtype());
  const Value samples = concat({past, x}, 2);

  Window window;
  window.axes.push_back({taps, 1, dilation});
  window.axes[0].outputs = x.dim(2);
  const Value weights = conform(c[1], {x.dim(1), 1, taps});
  const Value sums = channels_first(conv(channels_last(samples), weights, c.optional(2), window, x.dim(1).value()));
  const bool is_plain = c.choice("activation", {"none", "silu", "swish"}) == "none";
  return {is_plain ? sums : sums * sigmoid(sums), slice(samples, 2, x.dim(2), history[2])};
}

/// From [batch, tokens, heads * depth] to [tokens, batch, heads * repeats, depth].
Value token_heads(const Call& c, size_t input, const Dim& heads, int64_t repeats = 1) {
  const Dim& batch = c[0].dim(0);
  const Dim& tokens = c[0].dim(1);
  const Dim depth = floor_div(c[input].dim(-1), heads);
  const Value x = reshape(conform(c[input], {batch, tokens, heads * depth}), {batch, tokens, heads, 1, depth});
  const Value repeated = expand(x, {batch, tokens, heads, repeats, depth});
  return move_axis(reshape(repeated, {batch, tokens, heads * repeats, depth}), 1, 0);
}

Data linear_attention(Call& c) {
  const std::string rule = c.choice("update_rule", {"linear", "gated", "delta", "gated_delta"});
  const int64_t query_heads = c.integer("q_num_heads");
  const int64_t key_heads = c.integer("kv_num_heads");
  const int64_t heads = c.integer("v_num_heads", 0) != 0 ? c.integer("v_num_heads") : key_heads;
  if (std::min({query_heads, key_heads, heads}) < 1 || query_heads % key_heads != 0 || heads % key_heads != 0 ||
      (heads != key_heads && query_heads != key_heads)) {
    fail("{} query, {} key and {} value heads do not fit together", query_heads, key_heads, heads);
  }

  // All are [tokens, batch, heads, rows, columns], and the state is [batch, heads, depth, width].
  const Value keys = unsqueeze(token_heads(c, 1, key_heads, heads / key_heads), {3});
  const Value values = unsqueeze(token_heads(c, 2, heads), {3});
  const Dim& tokens = keys.dim(0);
  const Dim& batch = keys.dim(1);
  const Dim& depth = keys.dim(4);
  const Value queries = reshape(token_heads(c, 0, query_heads, heads / key_heads),
                                {tokens, batch, heads, query_heads / key_heads, depth});
  const Value decays = rule.starts_with("gated") ? unsqueeze(exp(token_heads(c, 4, heads)), {4}) : Value{};
  const Value rates = rule.ends_with("delta") ? unsqueeze(token_heads(c, 5, c[5].dim(-1)), {4}) : Value{};
  const Shape shape{batch, heads, depth, values.dim(4)};
  const Value initial = c.has_input(3) ? conform(c[3], shape) : full(c.graph(), shape, 0, keys.dtype());

  const auto step = [&](Graph& body, const Dim& token, const Data& carried) {
    const Value key = row(keys, body, token);
    Value state = carried[0].parts[0];
    Value update = row(values, body, token);
    if (decays) state = state * row(decays, body, token);
    if (rates) update = row(rates, body, token) * (update - matmul(key, state));
    state = conform(state + move_axis(key, 3, 2) * update, shape);
    LoopResults pass{{state}, {matmul(row(queries, body, token), state)}};
    if (c.wants_output(2)) pass.collected.emplace_back(state);
    return pass;
  };
  const LoopResults last = build_loop(c, {c.graph(), tokens, {initial}, {1}}, step);

  const double scale = c.real("scale") != 0 ? c.real("scale") : 1 / std::sqrt(static_cast<double>(depth.value()));
  const Value read = move_axis(last.collected[0].parts[0] * scale, 0, 1);
  Data results{reshape(read, {batch, tokens, element_count(read.shape(), 2, 5)}), last.carried[0]};
  if (c.wants_output(2)) results.emplace_back(move_axis(last.collected[1].parts[0], 0, 1));
  for (size_t i = 1; i < results.size(); ++i) results[i].half = c.datum(c.has_input(3) ? 3 : 0).half;
  return results;
}

/// Carries the largest element so far, and the sum of the exponentials relative to it.
Value log_cum_sum_exp(Call& c) {
  const int64_t axis = normalize_axis(c.integer("axis", 0), c[0].rank());
  const Value rows = move_axis(c[0], axis, 0);
  const auto filled = [&](double number) {
    return full(c.graph(), {rows.shape().begin() + 1, rows.shape().end()}, number, rows.dtype());
  };
  const auto step = [&](Graph& body, const Dim& position, const Data& carried) {
    const Value x = row(rows, body, position);
    const Value earlier_peak = carried[0].parts[0];
    const Value peak = maximum(earlier_peak, x);
    const Value shift = where(abs(peak) < HUGE_VAL, peak, 0);
    const Value sum = carried[1].parts[0] * exp(earlier_peak - shift) + exp(x - shift);
    return LoopResults{{peak, sum}, {log(sum) + shift}};
  };
  const LoopResults last = build_loop(c, {c.graph(), rows.dim(0), {filled(-HUGE_VAL), filled(0)}, {0, 0}}, step);
  return move_axis(conform(last.collected[0].parts[0], rows.shape()), 0, axis);
}

} // namespace

void add_stateful_ops(Operators& ops) {
  ops.add("CausalConvWithState", since(29), causal_conv);
  ops.add("LinearAttention", since(29), linear_attention);
  ops.add("LogCumSumExp", since(29), log_cum_sum_exp);
}

} // namespace ingot::translator
