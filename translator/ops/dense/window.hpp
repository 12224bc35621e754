// The sliding window of a convolution or a pool, over channels-last tensors: [batch, space..., channels].
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

struct WindowAxis {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Dim pad = 0;     ///< Before the first input. The padding after the last follows from `outputs`.
  Dim outputs = 1; ///< The extent of the result.

  /// The distance from the first tap to just past the last.
  int64_t reach() const { return (taps - 1) * dilation + 1; }
};

/// Output o reads input o * stride + tap * dilation - pad. In a transposed window, inputs and outputs swap roles.
struct Window {
  std::vector<WindowAxis> axes;
  bool transposed = false;

  int64_t rank() const { return std::ssize(axes); }
  int64_t tap_count() const;
  /// Refuses an input of another rank, and a window that no kernel can slide.
  Shape output_shape(const Shape& input, const Dim& channels) const;
  /// Whether each output pixel reads just the input pixel at its own position.
  bool is_pointwise(const Shape& input) const;
  /// Whether no tap can fall outside the input.
  bool stays_inside(const Shape& input) const;
};

std::string to_string(const Window& window);

/// A window and the shape of its input with two spatial axes, the kernels' fast case, wherever adding or dropping axes
/// of one element gets there. A single axis runs along the second.
struct PlaneWindow {
  Window window;
  Shape input;
};
PlaneWindow as_plane(const Window& window, const Shape& input);

/// An input pixel, numbered in row-major order across the batch, and the tap through which it reaches an output.
struct WindowLink {
  int64_t pixel;
  int64_t tap;
};

/// For evaluators: calls `visit` with each output pixel's number and links.
void for_each_window(const Window& window, const Ints& input_sizes, const Bindings& bindings,
                     const std::function<void(int64_t, const std::vector<WindowLink>&)>& visit);

} // namespace ingot::translator
