#include "ops/dense/window.hpp"

namespace ingot::translator {
namespace {

constexpr int64_t most_axes = 3;
constexpr int64_t largest_step = int64_t{1} << 30;

/// For each output along one axis, the inputs that reach it.
std::vector<std::vector<WindowLink>> links_along(const WindowAxis& axis, bool transposed, int64_t inputs,
                                                 const Bindings& bindings) {
  const int64_t outputs = axis.outputs.evaluate(bindings);
  const int64_t pad = axis.pad.evaluate(bindings);
  std::vector<std::vector<WindowLink>> links(outputs);
  for (int64_t anchor = 0; anchor < (transposed ? inputs : outputs); ++anchor) {
    for (int64_t tap = 0; tap < axis.taps; ++tap) {
      const int64_t reached = anchor * axis.stride + tap * axis.dilation - pad;
      if (reached < 0 || reached >= (transposed ? outputs : inputs)) continue;
      links[transposed ? reached : anchor].push_back({transposed ? anchor : reached, tap});
    }
  }
  return links;
}

} // namespace

int64_t Window::tap_count() const {
  int64_t count = 1;
  for (const WindowAxis& axis : axes) count *= axis.taps;
  return count;
}

Shape Window::output_shape(const Shape& input, const Dim& channels) const {
  if (rank() < 1 || rank() > most_axes) fail("a window may have 1 to {} axes, not {}", most_axes, rank());
  if (std::ssize(input) != rank() + 2) {
    fail(Status::shape_mismatch, "a window of {} axes needs an input of {}, not {}", rank(), rank() + 2, input.size());
  }
  Shape shape{input[0]};
  for (const WindowAxis& axis : axes) {
    for (const int64_t step : {axis.taps, axis.stride, axis.dilation}) {
      if (step < 1 || step > largest_step) fail("a window's size, stride or dilation cannot be {}", step);
    }
    shape.push_back(axis.outputs);
  }
  shape.push_back(channels);
  return shape;
}

bool Window::is_pointwise(const Shape& input) const {
  for (int64_t i = 0; i < rank(); ++i) {
    const WindowAxis& axis = axes[i];
    if (axis.taps != 1 || axis.pad != 0 || axis.outputs != input[i + 1]) return false;
    if (axis.stride != 1 && axis.outputs != 1) return false;
  }
  return true;
}

bool Window::stays_inside(const Shape& input) const {
  for (int64_t i = 0; i < rank(); ++i) {
    const WindowAxis& axis = axes[i];
    const Dim end = (axis.outputs - 1) * axis.stride + axis.reach() - axis.pad;
    if (axis.pad.upper() > 0 || (end - input[i + 1]).upper() > 0) return false;
  }
  return !transposed;
}

std::string to_string(const Window& window) {
  std::vector<std::string> axes;
  for (const WindowAxis& axis : window.axes) {
    axes.push_back(text("{} taps{}{}{} to {}", axis.taps, axis.stride != 1 ? text(" stride {}", axis.stride) : "",
                        axis.dilation != 1 ? text(" dilation {}", axis.dilation) : "",
                        axis.pad != 0 ? " pad " + to_string(axis.pad) : "", to_string(axis.outputs)));
  }
  return text("{}[{}]", window.transposed ? "transposed " : "", join(axes));
}

PlaneWindow as_plane(const Window& window, const Shape& input) {
  PlaneWindow plane{{{}, window.transposed}, {input.front()}};
  for (int64_t i = 0; i < window.rank(); ++i) {
    const WindowAxis& axis = window.axes[i];
    if (input[i + 1] == 1 && axis.outputs == 1 && axis.taps == 1 && axis.pad == 0) continue;
    plane.window.axes.push_back(axis);
    plane.input.push_back(input[i + 1]);
  }
  while (plane.window.rank() < 2) {
    plane.window.axes.insert(plane.window.axes.begin(), WindowAxis{});
    plane.input.insert(plane.input.begin() + 1, 1);
  }
  plane.input.push_back(input.back());
  return plane;
}

void for_each_window(const Window& window, const Ints& input_sizes, const Bindings& bindings,
                     const std::function<void(int64_t, const std::vector<WindowLink>&)>& visit) {
  std::vector<std::vector<std::vector<WindowLink>>> tables;
  Ints sizes{input_sizes[0]};
  for (int64_t i = 0; i < window.rank(); ++i) {
    tables.push_back(links_along(window.axes[i], window.transposed, input_sizes[i + 1], bindings));
    sizes.push_back(std::ssize(tables.back()));
  }

  Ints position(sizes.size());
  std::vector<WindowLink> links;
  std::vector<WindowLink> longer;
  int64_t output = 0;
  do {
    links = {{position[0], 0}};
    for (int64_t i = 0; i < window.rank(); ++i) {
      longer.clear();
      for (const WindowLink& outer : links) {
        for (const WindowLink& inner : tables[i][position[i + 1]]) {
          longer.push_back(
              {outer.pixel * input_sizes[i + 1] + inner.pixel, outer.tap * window.axes[i].taps + inner.tap});
        }
      }
      links.swap(longer);
    }
    visit(output++, links);
  } while (advance(position, sizes));
}

} // namespace ingot::translator
