// A tensor of the whole clip as a series of blocks, and the few operations on those that all others are made of.
#pragma once

#include "passes/streaming/stream_state.hpp"

namespace ingot::translator {

/// Join the blocks along `axis`: from position `start` on, they hold the tensor's steps from step `lead` on. What they
/// hold before that means nothing.
///
/// The first `lead` steps come from padding, and wait for no input. Keeping them out of the blocks until a window needs
/// them is what gives a causal graph no delay.
struct Stream {
  Value block{};
  int64_t axis = 0;
  /// More than one if the axis has the steps of several sequences, one after another.
  int64_t sequences = 1;
  int64_t start = 0;
  int64_t lead = 0;
  Padding padding = Padding::constant;
  /// The first `lead` steps, unless they mirror later ones.
  Value head{};
  /// Whether the blocks hold steps before `start` that another stream has.
  bool is_cut = false;

  Dim steps() const { return floor_div(block.dim(axis), sequences); }
  /// The position that step 0 would have.
  int64_t delay() const { return start - lead; }
  /// How many positions must have passed before a window of `reach` steps from step 0 on is known.
  int64_t wait_for(int64_t reach) const;
  int64_t least_delay() const { return wait_for(1) - 1; }
};

Shape with_extent(Shape shape, int64_t axis, const Dim& extent);

/// Without its first `count` steps.
Stream skipped(Stream x, int64_t count);
/// For a stream whose block and head have been given `factor` steps for each of theirs.
Stream upsampled(Stream x, int64_t factor);

/// Result i is made of the `reach` steps from i * stride on.
struct Sliding {
  int64_t reach = 1;
  int64_t stride = 1;
  int64_t least_delay = INT32_MIN;
};

/// The operations that need state.
class Streams : public StreamState {
public:
  using StreamState::StreamState;

  /// Makes `count` results of just the steps that those read.
  using WindowFunction = std::function<Value(Value steps, const Dim& count)>;
  Stream slide(const Stream& x, const Sliding& window, const WindowFunction& function);

  /// With at least this delay, and with all steps in its blocks that have a position.
  Stream delayed(const Stream& x, int64_t delay);

  // With steps before its first.
  Stream prefixed(Stream x, Value steps);
  Stream padded(const Stream& x, int64_t count, Value filler);
  Stream padded(const Stream& x, int64_t count, double filler = 0);
  Stream mirrored(Stream x, int64_t count, Padding padding);

  /// How many steps of this run's block lie before the start.
  Dim absent_steps(const Stream& x) { return min(remaining(x.start, x.steps()), x.steps()); }
  /// The block without those steps.
  Value present_steps(const Stream& x);
  /// A whole block again, from what was made of present_steps().
  Value refilled(const Stream& x, Value present, double filler = 0);

  /// The extent of `shape` at `axis`, where time goes, follows from the others.
  Stream reshaped(Stream x, const Shape& shape, int64_t axis);

private:
  Value with_history(const Stream& x, int64_t history);
};

} // namespace ingot::translator
