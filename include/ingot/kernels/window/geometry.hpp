// A window and its tensors as plain numbers, so that all layers share the code that walks them.
#ifndef INGOT_KERNELS_WINDOW_GEOMETRY_HPP
#define INGOT_KERNELS_WINDOW_GEOMETRY_HPP

#include "ingot/kernels/window/window.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The taps [first, end) of a window that fall inside the input.
struct TapRange {
  Index first;
  Index end;
};

/// For a window whose first tap is at `start`. A window that lies wholly in the padding gets {0, 0}.
INGOT_INLINE constexpr TapRange taps_inside(Index start, Index taps, Index dilation, Index inputs) {
  const Index first = start < 0 ? ceil_div(-start, dilation) : 0;
  const Index end = start + (taps - 1) * dilation < inputs ? taps : ceil_div(larger(inputs - start, 0), dilation);
  return first < end ? TapRange{first, end} : TapRange{0, 0};
}

/// One axis of a window, for kernels of every type. By default each output reads the input at its own position.
struct WindowAxis {
  Index inputs = 1;
  Index input_stride = 0;
  Index outputs = 1;
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad = 0;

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

/// The first axis of two tensors, along which no window slides.
template <class In, class Out> INGOT_INLINE constexpr WindowAxis leading_axis(const In& in, const Out& out) {
  return {extent<0>(in), stride<0>(in), extent<0>(out)};
}

template <int I, class In, class W, class Out>
INGOT_INLINE constexpr WindowAxis spatial_axis(const In& in, const W& window, const Out& out) {
  static_assert(In::rank == W::rank + 2 && Out::rank == W::rank + 2, "tensors are [batch, space..., channels]");
  return {extent<I + 1>(in),      stride<I + 1>(in),        extent<I + 1>(out),        get<I>(window.taps),
          get<I>(window.strides), get<I>(window.dilations), get<I>(window.pads_before)};
}

/// In a transposed window, input i reaches output i * stride + tap * dilation - pad.
enum class WindowKind : bool { ordinary, transposed };

/// The batch, then three spatial axes; leading ones that a tensor lacks have one element.
inline constexpr int window_axes = 4;

/// Any window, with any strides of the output.
struct Geometry {
  struct Axis : WindowAxis {
    Index output_stride = 0;
  };
  Axis axes[window_axes];
  WindowKind kind = WindowKind::ordinary;
};

template <class In, class W, class Out, int... I>
INGOT_INLINE Geometry geometry_of(const In& in, const W& window, const Out& out, WindowKind kind, Indices<I...>) {
  Geometry geometry;
  geometry.kind = kind;
  geometry.axes[0] = {leading_axis(in, out), stride<0>(out)};
  ((geometry.axes[window_axes - W::rank + I] = {spatial_axis<I>(in, window, out), stride<I + 1>(out)}), ...);
  return geometry;
}

template <class In, class W, class Out>
INGOT_INLINE Geometry geometry_of(const In& in, const W& window, const Out& out,
                                  WindowKind kind = WindowKind::ordinary) {
  static_assert(W::rank >= 1 && W::rank < window_axes, "a window has one, two or three axes");
  return geometry_of(in, window, out, kind, IndicesBelow<W::rank>{});
}

/// The two axes that integer kernels slide along, since each layer pays in flash for every number that it passes. The
/// pixels of the output are evenly spaced, and its channels adjacent.
struct PlaneGeometry {
  Index batch, batch_stride;
  WindowAxis y, x;
  Index channels, channel_stride;
  Index outputs, output_stride;

  constexpr Index pixels() const { return batch * y.outputs * x.outputs; }
};

template <class In, class Out>
INGOT_INLINE constexpr PlaneGeometry plane_geometry(Index batch, Index batch_stride, WindowAxis y, WindowAxis x,
                                                    const In& in, const Out& out) {
  return {batch, batch_stride, y, x, extent<-1>(in), stride<-1>(in), extent<-1>(out), stride<-2>(out)};
}

template <class In, class W, class Out>
INGOT_INLINE constexpr PlaneGeometry plane_geometry_of(In in, W window, Out out) {
  static_assert(W::rank == 2, "tensors are [batch, height, width, channels]");
  return plane_geometry(extent<0>(in), stride<0>(in), spatial_axis<0>(in, window, out),
                        spatial_axis<1>(in, window, out), in, out);
}

/// The rows of a matrix as the pixels of an image of height 1, each read alone.
template <class In, class Out> INGOT_INLINE constexpr PlaneGeometry plane_geometry_of(In in, Out out) {
  static_assert(In::rank == 2 && Out::rank == 2, "tensors are [rows, channels]");
  return plane_geometry(1, 0, WindowAxis{}, leading_axis(in, out), in, out);
}

/// An output pixel of a PlaneGeometry.
struct PlanePosition {
  Index image = 0, y = 0, x = 0;

  INGOT_INLINE void advance(const PlaneGeometry& geometry) {
    if (++x < geometry.x.outputs) return;
    x = 0;
    if (++y < geometry.y.outputs) return;
    y = 0;
    ++image;
  }
};

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
