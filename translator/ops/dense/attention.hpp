#pragma once

#include <cmath>

#include "ir/graph.hpp"

namespace ingot::translator {

/// Models mask a score by making it this low, or lower.
constexpr double masking_score = -1e4;

/// Which queries get weights of zero where the softmax gives NaN.
enum class ZeroFor : uint8_t { none, fully_masked, any_nan };

/// What happens to a hidden score. Only one that is replaced loses its NaN.
enum class Hiding : uint8_t { add, replace };

/// Query i sees only the keys from i + first to i + last.
struct Band {
  std::optional<Dim> first{};
  Dim last;
  Hiding hiding = Hiding::add;
  /// May be finite, and at most -1e30, if there is no other mask and every query sees a key.
  double filler = -HUGE_VAL;
};

struct AttentionOptions {
  double scale = 1;
  std::optional<Band> band{};
  ZeroFor zeros = ZeroFor::none;
};

/// Each may be absent, and broadcasts to [..., queries, keys].
struct Masks {
  Value bias{};  ///< Added to the scores.
  Value cover{}; ///< Where it is not zero, it takes the place of the scaled product.
};

/// softmax(scale * queries keys^T, masked) values, in float32.
///
/// The operands have one rank: queries [..., queries, depth], keys [..., keys, depth], values [..., keys, value depth]
/// and the Masks that are present. All but the queries broadcast along the leading axes. Keys and values may be
/// float16 once it is lowered.
struct Attention final : Primitive {
  AttentionOptions options;
  bool has_bias = false;
  bool has_cover = false;
  /// Where the result has its axis of queries. Before the heads, it lets them be joined without a copy.
  int64_t query_axis;

  Attention(AttentionOptions how, int64_t queries_at) : options(std::move(how)), query_axis(queries_at) {}
  std::string_view name() const override { return "attention"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override;
  Dim multiply_adds(const Node& node) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  int64_t scratch_bytes(const Node& node) const override;

  /// How many threads may work at once; each needs scratch of its own.
  int64_t tasks(const Node& node) const;
  /// Transposes the result to [..., queries, value depth].
  Ints heads_first(int64_t rank) const;
};

/// The result is [..., queries, value depth]. All leading axes broadcast.
Value attention(Value queries, Value keys, Value values, const Masks& masks, const AttentionOptions& options);

} // namespace ingot::translator
