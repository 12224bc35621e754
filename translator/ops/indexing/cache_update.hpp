#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// A cache, operand 0, with the new tokens of operand 1 in the slots along `axis` from a start on. Operand 2 has one
/// int64 start, or one for each entry of axis 0. The slots behind the tokens get zeros, up to slot `cleared`.
struct CacheUpdate final : Primitive {
  int64_t axis;
  Dim cleared;

  CacheUpdate(int64_t along, Dim end_of_zeros) : axis(along), cleared(std::move(end_of_zeros)) {}
  std::string_view name() const override { return "update_cache"; }
  std::string attributes() const override { return text("{} cleared={}", axis, to_string(cleared)); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return {inputs[0]}; }
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override { return cleared.is_constant(); }
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool may_overwrite(const Node& /*node*/, size_t index) const override { return index == 0; }

  /// The shape of the cache or the tokens as [sequences, heads, slots, depth].
  Shape as_heads(const Shape& shape, const Dim& sequences) const;
};

/// The caller makes sure that the tokens and the zeros fit.
Value update_cache(Value cache, Value tokens, Value starts, int64_t axis, const Dim& cleared = 0);

} // namespace ingot::translator
