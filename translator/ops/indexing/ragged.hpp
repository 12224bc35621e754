// Tensors whose shapes vary, kept in rows of a fixed size: what sequences are made of.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// A vector of `room` elements that starts with those of its input. The others must not be read.
struct FlattenPadded final : Primitive {
  int64_t room;

  explicit FlattenPadded(int64_t count) : room(count) {}
  std::string_view name() const override { return "flatten_padded"; }
  std::string attributes() const override { return std::to_string(room); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return {{inputs[0].dtype, {room}}}; }
  void evaluate(Evaluation& evaluation) const override;
  /// The spare room would become weights.
  bool can_fold() const override { return false; }
  bool accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& /*layout*/) const override { return true; }
};

Value flatten_padded(Value x, int64_t room);

/// Puts the elements of `x`, and then zeros, before row `position` of the `length` that are in use. There must be room.
Value sequence_insert(Value table, Value x, const Dim& position, const Dim& length);
Value sequence_erase(Value table, const Dim& position, const Dim& length);

/// The extents that all rows of `shapes` agree on, or else a Status; along `axis`, unless it is -1, their sum.
Value joined_extents(Value shapes, int64_t axis);
/// Concatenates the tensors in the rows of `table`, whose `extents` along `axis` differ, to one of `shape`.
Value concat_from_sequence(Value table, Value extents, const Shape& shape, int64_t axis);

} // namespace ingot::translator
