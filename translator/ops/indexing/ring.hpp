#pragma once

#include "ops/indexing/pad.hpp"

namespace ingot::translator {

/// Adds a block of steps to the history of a stream, so that the two lie side by side: the window.
///
/// The operands are the ring, the block, and the last steps before the stream's start, all with time as their first
/// axis. Slots `period` apart stand for the same step, so a window never wraps.
struct RingWrite final : Primitive {
  Dim offset; ///< The window's first slot, below `period`.
  int64_t history = 0;
  int64_t period = 0;

  /// How many slots of the window lie before the stream's start. Those from `settled` on are filled: with operand 2,
  /// whose first step repeats, or by mirroring the stream.
  Dim early;
  Dim settled;
  Padding padding = Padding::constant;
  /// Whether the block's producer may write into the ring, where other readers would see the filling.
  bool holds_block = true;

  std::string_view name() const override { return "write_ring"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return {inputs[0]}; }
  void evaluate(Evaluation& evaluation) const override;
  bool may_overwrite(const Node& /*node*/, size_t index) const override { return index == 0; }

  /// The block's part of the ring.
  Layout slots_of(const Node& node, const Layout& ring) const {
    return ring.sliced(0, offset + history, node.inputs[1].dim(0));
  }
};

} // namespace ingot::translator
