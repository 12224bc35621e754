// What the attention operators of all domains share. Heads are [batch, heads, tokens, depth].
#pragma once

#include "ops/dense/attention.hpp"

namespace ingot::translator {

class Call;

/// From [batch, tokens, heads * depth], and back.
Value split_heads(Value x, int64_t heads);
Value join_heads(Value x);

/// `x` as heads, whether it has three axes or four.
Value as_heads(const Call& c, Value x, const std::string& count_attribute);

/// Turns the first 2 * n elements of each head, where the cosines and sines are [batch or 1, tokens, n].
Value rotate_heads(Value x, Value cosines, Value sines, bool interleaved);

/// The point at which an operator gives out its scores, numbered as in ONNX.
enum class ScoreStage : uint8_t { scaled, capped, masked, weights };

struct MultiHead {
  Value queries;
  Value keys; ///< Like the values, with a number of heads that divides the queries'.
  Value values;
  Masks masks{};    ///< [batch, heads, queries, keys]
  double scale = 0; ///< 0 stands for 1 / sqrt(depth).
  double softcap = 0;
  Value sinks{}; ///< [heads]: one more score for each softmax, whose weight goes to no value.
  std::optional<ScoreStage> wanted_scores{};

  /// How many keys come before the first query's own; or, where the sequences differ, `offsets` [batch].
  Dim offset = 0;
  Value offsets{};
  /// How many keys a query sees before and after its own. Causal attention sees none after.
  std::optional<int64_t> keys_before{};
  std::optional<int64_t> keys_after{};
  Hiding hiding = Hiding::add;

  /// Puts the keys and values of earlier tokens in front, if there are any.
  void remember(Value past_keys, Value past_values);
  /// Says that the keys are a cache, of which each sequence uses the first `lengths`, an int64 [batch]. The queries
  /// belong to the last of those, and start at `least_offset` if they are too many. Add the masks first.
  void use_cache(Value lengths, const Dim& least_offset);

  /// Whether each key comes before its sequence's entry in `ends`, as [batch, 1, 1, keys].
  Value is_before(Value ends) const;
  /// The index of each query's own key, as [batch or 1, 1, queries, 1].
  Value positions() const;

  void add_bias(Value more);
  /// Hides the scores where `visible` is false with `filler`.
  void hide_unless(Value visible, double filler, Hiding how = Hiding::add);
  /// Drops all but some keys, with their values and masks.
  void keep_keys(const Dim& first, const Dim& count);
};

struct Attended {
  Value heads;
  Value scores{};
};

/// A query that sees no key gets zeros.
Attended attend(MultiHead problem);

} // namespace ingot::translator
