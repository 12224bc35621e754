// The attributes that ONNX's convolutions and pools share.
#pragma once

#include "frontend/onnx/call.hpp"
#include "ops/dense/window.hpp"

namespace ingot::translator {

/// The axes of space of weights [outputs, inputs, space...], with which kernel_shape must agree.
Ints read_taps(const Call& call, Value weights);

/// From strides, dilations, pads, auto_pad and ceil_mode. `input` is [batch, channels, space...]. If `pads_after` is
/// given, it receives the padding that the node declares, which the last window of ceil_mode may overhang.
Window read_window(const Call& call, const Shape& input, const Ints& taps, Shape* pads_after = nullptr);

/// The same for ConvTranspose, with output_padding and output_shape.
Window read_transposed_window(const Call& call, const Shape& input, const Ints& taps);

} // namespace ingot::translator
