// Kernels that finish their output from front to back, so that it can grow into an input that they are done with.
#pragma once

#include "ops/dense/window.hpp"

namespace ingot::translator {

struct Overlapping {
  Overlapping() = default;
  Overlapping(const Overlapping&) = default;
  Overlapping& operator=(const Overlapping&) = default;
  virtual ~Overlapping() = default;

  /// How many bytes at least the buffer of output 0 must start before that of an input. Nothing if they must be apart.
  virtual std::optional<int64_t> lead(const Node& node, size_t index, const Layout& input,
                                      const Layout& output) const = 0;
};

/// The lead, in elements, of a kernel that reads the window of one pixel after the other, and may write a pixel while
/// it still reads its window.
std::optional<int64_t> window_lead(const Window& window, const Layout& input, const Layout& output);

} // namespace ingot::translator
