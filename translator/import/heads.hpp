// What the attention operators of all domains share. Heads are [batch, heads, tokens, depth].
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// From [batch, tokens, heads * depth], and back.
Value split_heads(Value x, int64_t heads);
Value join_heads(Value x);

/// Turns the first 2 * n elements of each head, where the cosines and sines are [batch or 1, tokens, n].
Value rotate_heads(Value x, Value cosines, Value sines, bool interleaved);

/// The point at which an operator gives out its scores, numbered as in ONNX.
enum class ScoreStage : uint8_t { scaled, capped, masked, weights };

struct MultiHead {
  Value queries;
  Value keys; ///< Like the values, with a number of heads that divides the queries'.
  Value values;
  Value bias{};     ///< Added to the scores, [batch, heads, queries, keys].
  double scale = 0; ///< 0 stands for 1 / sqrt(depth).
  double softcap = 0;
  std::optional<Dim> causal_offset{};
  std::optional<ScoreStage> wanted_scores{};

  void add_bias(Value more);
  /// Adds `penalty` to the scores where `visible` is false.
  void hide_unless(Value visible, double penalty);
};

struct Attended {
  Value heads;
  Value scores{};
};

/// A query that sees no key gets zeros.
Attended attend(MultiHead problem);

} // namespace ingot::translator
