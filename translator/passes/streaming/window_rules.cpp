// Streams convolutions and pools: the ordinary layer, with no padding in time, runs over the block and its history.
#include <cmath>

#include "ir/builder.hpp"
#include "ops/dense/conv.hpp"
#include "ops/dense/pool.hpp"
#include "ops/integer/integer_conv.hpp"
#include "passes/streaming/rules.hpp"

namespace ingot::translator {
namespace {

// The value that changes no result where it stands in for padding. An average has none.

std::optional<double> neutral_element(const Conv& /*layer*/) { return 0; }

std::optional<double> neutral_element(const IntegerConv& layer) {
  if (!layer.input_zero) fail("its input's zero point is not constant");
  return *layer.input_zero;
}

std::optional<double> neutral_element(const Pool& layer) {
  if (layer.pooling == Pooling::arg_max) fail("its indices count from the start of the clip");
  if (layer.pooling == Pooling::average) return std::nullopt;
  return layer.pooling == Pooling::max ? -HUGE_VAL : 0;
}

std::optional<double> neutral_element(const IntegerPool& layer) {
  if (!layer.averaging) return INT8_MIN;
  return layer.averaging->divides ? std::nullopt : std::optional<double>(layer.averaging->zero);
}

template <class Layer> class WindowStreamer {
public:
  WindowStreamer(const StreamedNode& s, const Layer& layer) : s_(s), layer_(layer), axis_(s.operand(0).axis) {}

  Stream run() const {
    if (axis_ == s_.node.inputs[0].rank() - 1) fail("its channels are the steps of the clip");
    if (axis_ == 0 || layer_.window.rank() == 0) return s_.stepwise()[0];
    const WindowAxis& time = layer_.window.axes[axis_ - 1];
    if (!time.pad.is_constant()) fail("its padding depends on the length of the clip");
    if (time.taps == 1 && time.stride == 1 && time.pad == 0) {
      return s_.stepwise([&](const Values& operands) { return Values{apply(operands, 0, operands[0].dim(axis_))}; })[0];
    }
    for (size_t i = 1; i < s_.node.inputs.size(); ++i) {
      if (s_.is_stream(i)) fail("its filters are as long as the clip");
    }
    const std::optional<double> filler = neutral_element(layer_);
    if (layer_.window.transposed) return transposed(time, filler.value_or(0));
    if (!filler && time.pad.value() > 0) return without_padding(time);
    return s_.streams.slide(s_.streams.padded(s_.sequence(0), time.pad.value(), filler.value_or(0)),
                            {time.reach(), time.stride},
                            [&](Value steps, const Dim& count) { return apply(steps, 0, count); });
  }

private:
  Value apply(const Values& operands, const Dim& pad, const Dim& outputs) const {
    Layer layer = layer_;
    layer.window.axes[axis_ - 1].pad = pad;
    layer.window.axes[axis_ - 1].outputs = outputs;
    return s_.graph().add(std::move(layer), operands)[0];
  }

  Value apply(Value steps, const Dim& pad, const Dim& outputs) const {
    Values operands = s_.node.inputs;
    operands[0] = steps;
    return apply(operands, pad, outputs);
  }

  /// Each input completes `stride` outputs, to which the inputs before it have added their last taps.
  Stream transposed(const WindowAxis& time, double zero) const {
    if (time.pad.value() < 0) fail("its padding is negative");
    const int64_t earlier = (time.reach() - 1) / time.stride;
    const Stream y = s_.streams.slide(
        s_.streams.padded(s_.sequence(0), earlier, zero), {earlier + 1},
        [&](Value steps, const Dim& count) { return apply(steps, earlier * time.stride, count * time.stride); });
    return skipped(upsampled(y, time.stride), time.pad.value());
  }

  /// For an average over the taps inside the clip: the first runs leave the steps before it out of the window.
  Stream without_padding(const WindowAxis& time) const {
    const Stream x = s_.streams.delayed(s_.sequence(0), 0);
    const Stream longer = s_.streams.padded(x, time.pad.value());
    Stream y = s_.streams.slide(longer, {time.reach(), time.stride, 0},
                                [](Value steps, const Dim& /*count*/) { return steps; });
    const Dim length = y.block.dim(axis_);
    const Dim absent = min(s_.streams.remaining(y.start * time.stride + time.pad.value(), x.steps()), length - 1);
    y.block = apply(slice(y.block, axis_, absent, length - absent), absent, floor_div(x.steps(), time.stride));
    return y;
  }

  const StreamedNode& s_;
  const Layer& layer_;
  int64_t axis_;
};

} // namespace

std::vector<Stream> stream_window(const StreamedNode& s) {
  if (const auto* layer = s.node.as<Conv>()) return {WindowStreamer(s, *layer).run()};
  if (const auto* layer = s.node.as<IntegerConv>()) return {WindowStreamer(s, *layer).run()};
  if (const auto* layer = s.node.as<Pool>()) return {WindowStreamer(s, *layer).run()};
  if (const auto* layer = s.node.as<IntegerPool>()) return {WindowStreamer(s, *layer).run()};
  return {};
}

} // namespace ingot::translator
