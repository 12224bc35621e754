// A window on [batch, height, width, channels] tensors as plain numbers, so that all layers share the code.
#pragma once

#include "ingot/kernels/window/window.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

struct SweepAxis {
  Index inputs, input_stride, outputs, taps, stride, dilation, pad;

  /// The inputs that windows cover, padding included.
  constexpr Index covered() const { return (outputs - 1) * stride + (taps - 1) * dilation + 1; }
  constexpr Index start(Index output) const { return output * stride - pad; }
  INGOT_INLINE constexpr TapRange inside(Index output) const {
    const Index first = start(output);
    if (dilation != 1) return taps_inside(first, taps, dilation, inputs);
    const TapRange range{larger(-first, 0), smaller(inputs - first, taps)};
    return range.first < range.end ? range : TapRange{0, 0};
  }
};

/// The pixels of the output are evenly spaced, and its channels adjacent.
struct Sweep {
  Index batch, batch_stride;
  SweepAxis y, x;
  Index channels, channel_stride;
  Index outputs, output_stride;

  constexpr Index pixels() const { return batch * y.outputs * x.outputs; }
};

template <class In, class W, class Out> INGOT_INLINE constexpr Sweep sweep_of(In in, W window, Out out) {
  static_assert(In::rank == 4 && W::rank == 2 && Out::rank == 4, "tensors are [batch, height, width, channels]");
  return {extent<0>(in),
          stride<0>(in),
          {extent<1>(in), stride<1>(in), extent<1>(out), get<0>(window.taps), get<0>(window.strides),
           get<0>(window.dilations), get<0>(window.pads_before)},
          {extent<2>(in), stride<2>(in), extent<2>(out), get<1>(window.taps), get<1>(window.strides),
           get<1>(window.dilations), get<1>(window.pads_before)},
          extent<3>(in),
          stride<3>(in),
          extent<3>(out),
          stride<2>(out)};
}

/// The rows of a matrix as the pixels of one line, each read alone.
template <class In, class Out> INGOT_INLINE constexpr Sweep sweep_of(In in, Out out) {
  static_assert(In::rank == 2 && Out::rank == 2, "tensors are [rows, channels]");
  return {1,
          0,
          {1, 0, 1, 1, 1, 1, 0},
          {extent<0>(in), stride<0>(in), extent<0>(out), 1, 1, 1, 0},
          extent<1>(in),
          stride<1>(in),
          extent<1>(out),
          stride<0>(out)};
}

/// Most layers have one group, and a division takes as long as a small layer's sums.
INGOT_INLINE constexpr Index per_group(Index channels, Index groups) {
  return groups > 1 ? channels / groups : channels;
}

/// An output pixel.
struct SweepPosition {
  Index image = 0, y = 0, x = 0;

  INGOT_INLINE void advance(const Sweep& sweep) {
    if (++x < sweep.x.outputs) return;
    x = 0;
    if (++y < sweep.y.outputs) return;
    y = 0;
    ++image;
  }
};

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot
