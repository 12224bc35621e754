// Cuts the output of a windowed layer into boxes whose pixels all use the same taps.
//
// Inside such a region there is no padding left to test for, to copy or to multiply by. A transposed convolution falls
// into regions too: the outputs that lie one stride apart form an ordinary convolution with some of the taps.
#ifndef INGOT_KERNELS_WINDOW_REGIONS_HPP
#define INGOT_KERNELS_WINDOW_REGIONS_HPP

#include "ingot/kernels/window/geometry.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// An output pixel: the offset of the first input that it reads, its own offset, and its number in row-major order.
struct Pixel {
  Index input;
  Index output;
  Index row;

  INGOT_INLINE void advance(const Pixel& step, Index times = 1) {
    input += step.input * times;
    output += step.output * times;
    row += step.row * times;
  }
};

struct TapLoop {
  Index count;
  Index input_step;
  Index tap_step;
};

struct Region {
  Pixel first;
  Pixel steps[window_axes];
  Index extents[window_axes];
  Index first_tap;
  TapLoop taps[window_axes - 1];

  Index pixel_count() const { return extents[0] * extents[1] * extents[2] * extents[3]; }
  Index tap_count() const { return taps[0].count * taps[1].count * taps[2].count; }

  /// Calls body(input offset from a pixel's first, number of the tap in the whole window) for each tap.
  template <class Body> INGOT_INLINE void for_each_tap(Body body) const {
    for (Index z = 0; z < taps[0].count; ++z) {
      for (Index y = 0; y < taps[1].count; ++y) {
        Index input = z * taps[0].input_step + y * taps[1].input_step;
        Index tap = first_tap + z * taps[0].tap_step + y * taps[1].tap_step;
        INGOT_NO_UNROLL
        for (Index x = 0; x < taps[2].count; ++x, input += taps[2].input_step, tap += taps[2].tap_step) {
          body(input, tap);
        }
      }
    }
  }
};

/// Steps through the stretches of one axis over which the taps stay the same.
class SpanCursor {
public:
  Index first_input = 0, input_step = 0;
  Index first_output = 0, output_step = 1, outputs = 0;
  Index first_tap = 0, tap_step = 1, taps = 0, dilation = 1;

  void restart(const WindowAxis& axis, WindowKind kind) {
    phase_ = 0;
    start_phase(axis, kind);
  }

  /// Moves to the next stretch, if there is one.
  bool advance(const WindowAxis& axis, WindowKind kind) {
    position_ += outputs;
    if (position_ < phase_outputs_) {
      measure(axis);
      return true;
    }
    if (kind == WindowKind::ordinary || ++phase_ >= smaller(axis.stride, axis.outputs)) return false;
    start_phase(axis, kind);
    return true;
  }

private:
  void start_phase(const WindowAxis& axis, WindowKind kind) {
    position_ = 0;
    phase_outputs_ = axis.outputs;
    phase_taps_ = axis.taps;
    origin_ = -axis.pad;
    input_step = axis.stride;
    dilation = axis.dilation;
    if (kind != WindowKind::ordinary) {
      // Output o takes input i through tap t where o + pad = i * stride + t * dilation. Taps are walked backwards,
      // so that inputs go forwards.
      const auto reach = [&](Index tap) { return phase_ + axis.pad - tap * axis.dilation; };
      phase_first_tap_ = axis.taps - 1;
      while (phase_first_tap_ >= 0 && reach(phase_first_tap_) % axis.stride != 0) --phase_first_tap_;
      Index period = 1;
      while (period * axis.dilation % axis.stride != 0) ++period;

      phase_outputs_ = ceil_div(axis.outputs - phase_, axis.stride);
      phase_taps_ = (phase_first_tap_ + period) / period;
      origin_ = reach(phase_first_tap_) / axis.stride;
      input_step = 1;
      output_step = axis.stride;
      tap_step = -period;
      dilation = period * axis.dilation / axis.stride;
    }
    measure(axis);
  }

  void measure(const WindowAxis& axis) {
    const auto start = [&](Index position) { return origin_ + position * input_step; };
    const TapRange range = taps_inside(start(position_), phase_taps_, dilation, axis.inputs);
    taps = range.end - range.first;
    Index end = position_ + 1;
    if (taps > 0 && taps == phase_taps_) {
      end = smaller((axis.inputs - 1 - (taps - 1) * dilation - origin_) / input_step + 1, phase_outputs_);
    } else {
      for (; end < phase_outputs_; ++end) {
        const TapRange next = taps_inside(start(end), phase_taps_, dilation, axis.inputs);
        if (next.first != range.first || next.end != range.end) break;
      }
    }
    outputs = end - position_;
    first_output = phase_ + position_ * output_step;
    first_input = taps > 0 ? start(position_) + range.first * dilation : 0;
    first_tap = taps > 0 ? phase_first_tap_ + range.first * tap_step : 0;
  }

  Index phase_ = 0, phase_outputs_ = 0, phase_taps_ = 0, phase_first_tap_ = 0;
  Index origin_ = 0, position_ = 0;
};

/// Use as: for (Regions regions(geometry); regions.next();) { ... *regions ... }. The output must not be empty.
class Regions {
public:
  explicit Regions(const Geometry& geometry) : geometry_(geometry) {}

  const Region& operator*() const { return region_; }
  const Region* operator->() const { return &region_; }

  INGOT_NOINLINE bool next() {
    int axis = -1;
    if (started_) {
      axis = window_axes - 1;
      while (axis >= 0 && !spans_[axis].advance(geometry_.axes[axis], geometry_.kind)) --axis;
      if (axis < 0) return false;
    }
    started_ = true;
    while (++axis < window_axes) spans_[axis].restart(geometry_.axes[axis], geometry_.kind);
    combine_spans();
    return true;
  }

private:
  void combine_spans() {
    region_.first = {};
    region_.first_tap = 0;
    Index row_stride = 1;
    Index tap_stride = 1;
    for (int i = window_axes - 1; i >= 0; --i) {
      const Geometry::Axis& axis = geometry_.axes[i];
      const SpanCursor& span = spans_[i];
      region_.first.advance({span.first_input * axis.input_stride, span.first_output * axis.output_stride,
                             span.first_output * row_stride});
      region_.steps[i] = {span.taps > 0 ? span.input_step * axis.input_stride : 0,
                          span.output_step * axis.output_stride, span.output_step * row_stride};
      region_.extents[i] = span.outputs;
      region_.first_tap += span.first_tap * tap_stride;
      if (i > 0) region_.taps[i - 1] = {span.taps, span.dilation * axis.input_stride, span.tap_step * tap_stride};
      row_stride *= axis.outputs;
      tap_stride *= axis.taps;
    }
  }

  const Geometry& geometry_;
  SpanCursor spans_[window_axes];
  Region region_; // NOLINT(cppcoreguidelines-pro-type-member-init): next() fills it
  bool started_ = false;
};

/// Hands out one share of a region's pixels, in row-major order.
class PixelCursor {
public:
  /// Share number `part` of `parts`; all but the last are multiples of `granule`.
  INGOT_NOINLINE PixelCursor(const Region& region, Index part, Index parts, Index granule) : region_(region) {
    const Index pixels = region.pixel_count();
    const int64_t granules = ceil_div(pixels, granule);
    Index first = parts == 1 ? 0 : Index(granules * part / parts) * granule;
    left_ = (parts == 1 ? pixels : smaller(Index(granules * (part + 1) / parts) * granule, pixels)) - first;
    for (int axis = window_axes - 1; first > 0 && axis >= 0; first /= region.extents[axis--]) {
      position_[axis] = first % region.extents[axis];
      pixel_.advance(region.steps[axis], position_[axis]);
    }
  }

  /// Writes the next pixels, at most `most`, and returns their number.
  INGOT_INLINE Index take(Pixel* pixels, Index most) {
    constexpr int inner = window_axes - 1;
    const Index count = smaller(most, left_);
    const Pixel step = region_.steps[inner];
    for (Index taken = 0; taken < count;) {
      const Index run = smaller(count - taken, region_.extents[inner] - position_[inner]);
      Pixel pixel = pixel_;
      INGOT_NO_UNROLL
      for (const Index end = taken + run; taken < end; ++taken, pixel.advance(step)) pixels[taken] = pixel;
      pixel_ = pixel;
      position_[inner] += run;
      if (position_[inner] == region_.extents[inner]) carry();
    }
    left_ -= count;
    return count;
  }

private:
  INGOT_NOINLINE void carry() {
    for (int axis = window_axes - 1; axis > 0 && position_[axis] == region_.extents[axis]; --axis) {
      pixel_.advance(region_.steps[axis], -position_[axis]);
      position_[axis] = 0;
      pixel_.advance(region_.steps[axis - 1]);
      ++position_[axis - 1];
    }
  }

  const Region& region_;
  Pixel pixel_ = region_.first;
  Index position_[window_axes] = {};
  Index left_ = 0;
};

/// Calls body(region, pixel) for each output pixel, for kernels that need no speed.
template <class Body> void for_each_pixel(const Geometry& geometry, Body body) {
  for (Regions regions(geometry); regions.next();) {
    Pixel pixel{};
    for (PixelCursor cursor(*regions, 0, 1, 1); cursor.take(&pixel, 1) > 0;) body(*regions, pixel);
  }
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
