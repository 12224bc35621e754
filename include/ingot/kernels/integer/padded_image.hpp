// The copy of its input that an integer convolution works on: dense, with the padding written out, and with the
// signedness that this instruction set multiplies. It costs little, and leaves the inner loops no special cases.
#ifndef INGOT_KERNELS_INTEGER_PADDED_IMAGE_HPP
#define INGOT_KERNELS_INTEGER_PADDED_IMAGE_HPP

#include "ingot/kernels/integer/layout.hpp"
#include "ingot/kernels/window/geometry.hpp"
#include "ingot/simd/integers.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// Inputs of either signedness, and their zero point.
struct QuantizedInput {
  const uint8_t* bytes;
  uint8_t flip;
  int32_t zero; ///< As a simd::InputByte.

  template <class T> INGOT_INLINE QuantizedInput(const T* data, int32_t zero_point) {
    static_assert(is_same<T, int8_t> || is_same<T, uint8_t>, "integer kernels read 8-bit inputs");
    constexpr bool flips = !is_same<T, simd::InputByte>;
    bytes = static_cast<const uint8_t*>(static_cast<const void*>(data));
    flip = flips ? 0x80 : 0;
    zero = zero_point + (!flips ? 0 : is_same<T, int8_t> ? 128 : -128);
  }

  /// To be copied as the bytes that simd::InputByte is not.
  INGOT_INLINE QuantizedInput with_other_sign() const {
    QuantizedInput other = *this;
    other.flip ^= 0x80;
    other.zero += is_same<simd::InputByte, int8_t> ? 128 : -128;
    return other;
  }
};

/// The quads of an image that were replaced by zeros, in order. The list ends in an offset beyond the image.
struct Outliers {
  const simd::InputByte* image = nullptr; ///< Null if the image is whole.
  const int32_t* firsts = nullptr;
  const Outlier* list = nullptr;

  /// The first at `offset` or after it, or a few before that.
  INGOT_INLINE const Outlier* from(Index offset) const { return list + firsts[size_t(offset) / OutlierRoom::line]; }
};

struct PaddedImage {
  const simd::InputByte* data;
  int32_t zero;
  Index pixel_stride, row_stride, plane_stride, image_stride;
  Outliers outliers{};

  INGOT_INLINE Index offset(const PlaneGeometry& geometry, const PlanePosition& at) const {
    return at.image * image_stride + at.y * geometry.y.stride * row_stride + at.x * geometry.x.stride * pixel_stride;
  }

  /// The same window over this copy, which needs no more padding.
  INGOT_INLINE PlaneGeometry as_input_of(PlaneGeometry geometry) const {
    const auto over = [](const WindowAxis& axis, Index stride) {
      return WindowAxis{axis.covered(), stride, axis.outputs, axis.taps, axis.stride, axis.dilation, 0};
    };
    geometry.batch_stride = image_stride;
    geometry.y = over(geometry.y, row_stride);
    geometry.x = over(geometry.x, pixel_stride);
    geometry.channel_stride = 1;
    return geometry;
  }
};

/// Copies `channels` channels of one image.
inline void pad_plane(const PlaneGeometry& geometry, const uint8_t* from, Index channels, uint8_t flip, uint8_t* to) {
  const WindowAxis x = geometry.x;
  const WindowAxis y = geometry.y;
  const Index channel_stride = channels == 1 ? 1 : geometry.channel_stride;
  const Index left = larger(x.pad, 0);
  const Index top = larger(y.pad, 0);
  Index width = smaller(x.covered(), x.inputs + x.pad) - left;
  Index height = smaller(y.covered(), y.inputs + y.pad) - top;
  if (width <= 0 || height <= 0) return;

  const Index row_bytes = x.covered() * channels;
  const bool joins_pixels = channel_stride == 1 && (x.input_stride == channels || width == 1);
  from += (top - y.pad) * y.input_stride + (left - x.pad) * x.input_stride;
  to += top * row_bytes + left * channels;
  if (joins_pixels && width == x.covered() && y.input_stride == row_bytes) {
    width *= height;
    height = 1;
  }
  for (Index row = 0; row < height; ++row) {
    const uint8_t* source = from + row * y.input_stride;
    uint8_t* target = to + row * row_bytes;
    if (joins_pixels) {
      simd::copy_flipped(target, source, width * channels, flip);
    } else if (channel_stride == 1) {
      for (Index i = 0; i < width; ++i) {
        simd::copy_flipped(target + i * channels, source + i * x.input_stride, channels, flip);
      }
    } else {
      for (Index channel = 0; channel < channels; ++channel) {
        for (Index i = 0; i < width; ++i) {
          target[i * channels + channel] = uint8_t(source[i * x.input_stride + channel * channel_stride] ^ flip);
        }
      }
    }
  }
}

INGOT_NOINLINE inline PaddedImage pad_image(const PlaneGeometry& geometry, QuantizedInput in, bool as_planes,
                                            void* scratch) {
  auto* bytes = static_cast<uint8_t*>(scratch);
  const Index planes = as_planes ? geometry.channels : 1;
  const Index channels = as_planes ? 1 : geometry.channels;
  const Index plane_bytes = geometry.y.covered() * geometry.x.covered() * channels;
  const Index all_bytes = geometry.batch * planes * plane_bytes;

  const auto is_padded = [](const WindowAxis& axis) { return axis.pad > 0 || axis.covered() > axis.inputs + axis.pad; };
  if (is_padded(geometry.y) || is_padded(geometry.x)) memset(bytes, int(in.zero), size_t(all_bytes));
  memset(bytes + all_bytes, int(in.zero), image_slack);
  for (Index image = 0; image < geometry.batch; ++image) {
    for (Index plane = 0; plane < planes; ++plane) {
      pad_plane(geometry, in.bytes + image * geometry.batch_stride + plane * geometry.channel_stride, channels, in.flip,
                bytes + (image * planes + plane) * plane_bytes);
    }
  }
  return {static_cast<const simd::InputByte*>(scratch),
          in.zero,
          channels,
          geometry.x.covered() * channels,
          plane_bytes,
          planes * plane_bytes};
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
