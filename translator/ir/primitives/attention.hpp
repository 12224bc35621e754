#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// Which queries get zeros where the softmax gives NaN.
enum class ZeroFor : uint8_t { none, fully_masked, any_nan };

struct AttentionOptions {
  double scale = 1;
  /// If set, query i sees only the keys up to i + causal_offset.
  std::optional<Dim> causal_offset{};
  ZeroFor zeros = ZeroFor::none;
};

/// softmax(scale * queries keys^T + mask) values, in float32.
///
/// The operands have one rank: queries [..., queries, depth], keys [..., keys, depth], values [..., keys, value depth]
/// and perhaps a mask [..., queries, keys]. All but the queries broadcast along the leading axes, and the mask along
/// its last two as well.
struct Attention final : Primitive {
  AttentionOptions options;
  /// Where the result has its axis of queries. Before the heads, it lets them be joined without a copy.
  int64_t query_axis;

  Attention(AttentionOptions how, int64_t queries_at) : options(std::move(how)), query_axis(queries_at) {}
  std::string_view name() const override { return "attention"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override { return options.causal_offset.value_or(0).is_constant(); }
  Dim multiply_adds(const Node& node) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  int64_t scratch_bytes(const Node& node) const override;

  /// How many threads may work at once; each needs scratch of its own.
  int64_t tasks(const Node& node) const;
  /// Transposes the result to [..., queries, value depth].
  Ints heads_first(int64_t rank) const;
};

/// The result is [..., queries, value depth]. The mask may be absent, and all leading axes broadcast.
Value attention(Value queries, Value keys, Value values, Value mask, const AttentionOptions& options);

} // namespace ingot::translator
