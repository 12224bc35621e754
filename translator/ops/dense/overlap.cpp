#include "ops/dense/overlap.hpp"

#include <algorithm>

namespace ingot::translator {

std::optional<int64_t> window_lead(const Window& window, const Layout& input, const Layout& output) {
  for (const Layout* layout : {&input, &output}) {
    const auto is_forward = [](const Dim& stride) { return stride.is_constant() && stride.value() >= 0; };
    if (!is_fixed(layout->shape) || !layout->offset.is_constant() ||
        !std::ranges::all_of(layout->strides, is_forward)) {
      return std::nullopt;
    }
  }
  // Where a pixel ends, less where its window starts, is a sum over the axes. So is the most that this can be; and no
  // earlier pixel ends later.
  const int64_t pixel_axes = std::ssize(output.shape) - 1;
  int64_t lead = (output.offset - input.offset + output.shape.back()).value();
  for (int64_t axis = 0; axis < pixel_axes; ++axis) {
    const WindowAxis slide = axis > 0 && window.rank() > 0 ? window.axes[axis - 1] : WindowAxis{};
    if (!slide.pad.is_constant()) return std::nullopt;
    int64_t most = 0;
    for (int64_t at = 0; at < output.shape[axis].value(); ++at) {
      const int64_t first_read = std::max<int64_t>(at * slide.stride - slide.pad.value(), 0);
      most = std::max(most, at * output.strides[axis].value() - first_read * input.strides[axis].value());
    }
    lead += most;
  }
  return lead;
}

} // namespace ingot::translator
