#include "passes/streaming/stream.hpp"

#include <numeric>

#include "ir/builder.hpp"

namespace ingot::translator {
namespace {

/// The block or the head of a stream with its steps first, and its sequences as an axis of their own.
Value time_first(Value part, const Stream& x) {
  Shape shape = with_extent(part.shape(), x.axis, x.sequences);
  shape.insert(shape.begin() + x.axis + 1, floor_div(part.dim(x.axis), x.sequences));
  return move_axis(reshape(part, shape), x.axis + 1, 0);
}

Value from_time_first(Value steps, const Stream& x) {
  return reshape(move_axis(steps, 0, x.axis + 1), with_extent(x.block.shape(), x.axis, steps.dim(0) * x.sequences));
}

Value some_steps(Value part, const Stream& x, const Dim& first, const Dim& count) {
  if (x.sequences == 1) return slice(part, x.axis, first, count);
  return from_time_first(slice(time_first(part, x), 0, first, count), x);
}

} // namespace

int64_t Stream::wait_for(int64_t reach) const {
  if (padding == Padding::constant) return delay() + reach;
  const int64_t farthest = padding == Padding::edge ? 0 : padding == Padding::reflect ? lead : lead - 1;
  return std::max(delay() + reach, start + farthest + 1);
}

Shape with_extent(Shape shape, int64_t axis, const Dim& extent) {
  shape[axis] = extent;
  return shape;
}

Stream skipped(Stream x, int64_t count) {
  if (count < x.lead) {
    x.lead -= count;
    if (x.head) x.head = some_steps(x.head, x, count, x.lead);
    return x;
  }
  return {x.block, x.axis, x.sequences, x.start + count - x.lead, 0, Padding::constant, {}, x.is_cut || count > x.lead};
}

Stream upsampled(Stream x, int64_t factor) {
  x.start *= factor;
  x.lead *= factor;
  return x;
}

Value Streams::with_history(const Stream& x, int64_t history) {
  const bool holds_all_steps = x.padding == Padding::constant && (x.lead == 0 || x.start == 0);
  if (history == 0 && holds_all_steps) return x.block;
  const Value block = time_first(x.block, x);
  const int64_t known = x.head ? std::min(x.lead, history + x.start) : 0;
  const Value before =
      known > 0 ? slice(time_first(x.head, x), 0, x.lead - known, known)
                : expand(block.graph().add_constant(Tensor(block.dtype(), {})), with_extent(block.shape(), 0, 1));
  return from_time_first(StreamState::with_history(block, history, {x.start, before, x.padding, x.is_cut}), x);
}

Stream Streams::slide(const Stream& x, const Sliding& window, const WindowFunction& function) {
  const int64_t delay = std::max(ceil_div(x.wait_for(window.reach), window.stride).value() - 1, window.least_delay);
  const int64_t history = delay * window.stride - x.delay();
  const auto results = [&](Value steps, int64_t first, const Dim& count) {
    return function(some_steps(steps, x, first, (count - 1) * window.stride + window.reach), count);
  };
  Stream y{.axis = x.axis, .sequences = x.sequences, .start = std::max<int64_t>(delay, 0)};
  y.lead = y.start - delay;
  y.is_cut = x.is_cut && history <= 0;
  y.block = results(with_history(x, std::max<int64_t>(history, 0)), std::max<int64_t>(-history, 0),
                    floor_div(x.steps(), window.stride));
  if (y.lead > 0) y.head = results(x.head, 0, y.lead);
  return y;
}

Stream Streams::delayed(const Stream& x, int64_t delay) {
  return slide(x, {.least_delay = delay}, [](Value steps, const Dim& /*count*/) { return steps; });
}

Stream Streams::prefixed(Stream x, Value steps) {
  if (x.sequences > 1) fail("it pads an axis that joins time with another");
  if (x.padding != Padding::constant) x = delayed(x, 0);
  x.head = x.head ? concat({steps, x.head}, x.axis) : steps;
  x.lead = x.head.dim(x.axis).value();
  return x;
}

Stream Streams::padded(const Stream& x, int64_t count, Value filler) {
  return count <= 0 ? skipped(x, -count) : prefixed(x, expand(filler, with_extent(x.block.shape(), x.axis, count)));
}

Stream Streams::padded(const Stream& x, int64_t count, double filler) {
  return padded(x, count, scalar(x.block.graph(), filler, x.block.dtype()));
}

Stream Streams::mirrored(Stream x, int64_t count, Padding padding) {
  if (count == 0) return x;
  if (padding == Padding::wrap) fail("it pads the start of the clip with its end");
  if (x.lead > 0) x = delayed(x, 0);
  x.lead = count;
  x.padding = padding;
  return x;
}

Value Streams::present_steps(const Stream& x) {
  return slice(x.block, x.axis, absent_steps(x), x.steps() - absent_steps(x));
}

Value Streams::refilled(const Stream& x, Value present, double filler) {
  const Shape none(present.rank(), 0);
  const Value whole = pad(present, with_extent(none, x.axis, absent_steps(x)), none, Padding::constant,
                          scalar(present.graph(), filler, present.dtype()));
  return conform(whole, with_extent(present.shape(), x.axis, x.steps()));
}

Stream Streams::reshaped(Stream x, const Shape& shape, int64_t axis) {
  const Dim outer = element_count(x.block.shape(), 0, x.axis) * x.sequences;
  const Dim sequences = floor_div(outer, element_count(shape, 0, axis));
  const Dim from = element_count(x.block.shape(), x.axis + 1, x.block.rank());
  const Dim to = element_count(shape, axis + 1, std::ssize(shape));
  if (sequences * element_count(shape, 0, axis) != outer || floor_div(x.steps() * from, to) * to != x.steps() * from)
    fail("it puts steps side by side that lie a share of the clip apart");

  if (from != to) {
    // A new step must not begin inside an old one's padding.
    const int64_t group = to.value() / std::gcd(from.value(), to.value());
    if (x.padding != Padding::constant || x.start % group != 0 || x.lead % group != 0)
      x = delayed(x, ceil_div(x.least_delay(), group).value() * group);
    x.start = x.start * from.value() / to.value();
    x.lead = x.lead * from.value() / to.value();
  }
  x.sequences = sequences.value();
  if (x.head) x.head = reshape(x.head, with_extent(shape, axis, x.lead * x.sequences));
  const Dim steps = floor_div(element_count(x.block.shape()), element_count(with_extent(shape, axis, 1)));
  x.block = reshape(x.block, with_extent(shape, axis, steps));
  x.axis = axis;
  return x;
}

} // namespace ingot::translator
