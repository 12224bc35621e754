// Winograd's transforms mix all pixels of a patch, and cancel those outside a window only to within rounding. A NaN or
// a huge no-data value would so reach outputs that do not depend on it. Such tiles are found, and computed directly.
#ifndef INGOT_KERNELS_DENSE_WINOGRAD_OUTLIERS_HPP
#define INGOT_KERNELS_DENSE_WINOGRAD_OUTLIERS_HPP

#include <float.h>

#include "ingot/kernels/dense/tile.hpp"
#include "ingot/kernels/dense/winograd_transform.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// One image as plain numbers, so that all layers share the code that reads it.
struct PlainImage {
  const float* data;
  Index height, width, channels;
  Index line_stride, pixel_stride;
};

/// The inputs of a tile, from the corner (top, left) on, and how many of its outputs exist.
struct Patch {
  PlainImage image;
  Index top, left;
  Index lines, pixels;
};

/// The last `channels` channels have only the first `taps` taps of each line of the window.
struct ShortFilters {
  Index channels = 0;
  Index taps = 0;
};

/// The sum of the squares in the first `channels` channels of a box of pixels.
template <int Down, int Across>
INGOT_INLINE float energy(const PlainImage& image, Index top, Index left, Index channels) {
  // Squares that underflow then neither count nor slow the processor down.
  constexpr float least = 1e-30F;
  const Index first_x = larger(left, 0);
  const Index last_x = smaller(left + Across, image.width) - 1;
  if (first_x > last_x) return least;

  // A column outside the image repeats the nearest, and is left out at the end.
  Index columns[Across];
  simd::Vec sums[Across];
  INGOT_UNROLL
  for (int x = 0; x < Across; ++x) {
    columns[x] = smaller(larger(left + x, first_x), last_x) * image.pixel_stride;
    sums[x] = least;
  }
  const Index bottom = smaller(top + Down, image.height);
  INGOT_NO_UNROLL
  for (Index y = larger(top, 0); y < bottom; ++y) {
    simd::for_each_vector(channels, [&](Index channel, auto count) INGOT_INLINE_LAMBDA {
      INGOT_UNROLL
      for (int x = 0; x < Across; ++x) {
        const simd::Vec value = simd::load(image.data + y * image.line_stride + columns[x] + channel, count);
        sums[x] = simd::fma(value, value, sums[x]);
      }
    });
  }
  simd::Vec total = simd::zero();
  INGOT_UNROLL
  for (int x = 0; x < Across; ++x) {
    if (first_x <= left + x && left + x <= last_x) total += sums[x];
  }
  return simd::sum_lanes(total);
}

/// Tiles of Height x Width outputs under Tall x Wide taps.
template <int Height, int Width, int Tall, int Wide> struct WinogradOutliers {
  static constexpr int down = Height + Tall - 1;
  static constexpr int across = Width + Wide - 1;
  using Sums = Array<simd::Vec, Width>[Height];

  /// Whether the patch is 64 times as large as one of its windows, in the Euclidean norm. Below that, the rounding of
  /// what cancels stays under about 5e-5 of the window's typical result.
  INGOT_NOINLINE static bool dwarfs_a_window(const Patch& patch, ShortFilters short_filters) {
    const PlainImage image = patch.image;
    const float enough = energy<down, across>(image, patch.top, patch.left, image.channels) / (64 * 64);
    if (enough > FLT_MAX) return true;

    // A window that holds a NaN gives NaN either way.
    const auto suffices = [enough](float part) INGOT_INLINE_LAMBDA { return part >= enough || scalar::is_nan(part); };
    const Index channels = image.channels - short_filters.channels;
    for (Index first_y = 0; first_y < patch.lines; first_y += Tall) {
      for (Index first_x = 0; first_x < patch.pixels; first_x += Wide) {
        // These windows share a pixel, which is nearly always enough by itself.
        const Index last_y = smaller(first_y + Tall, patch.lines) - 1;
        const Index last_x = smaller(first_x + Wide, patch.pixels) - 1;
        if (suffices(energy<1, 1>(image, patch.top + last_y, patch.left + last_x, channels))) continue;
        for (Index y = first_y; y <= last_y; ++y) {
          for (Index x = first_x; x <= last_x; ++x) {
            if (!suffices(energy<Tall, Wide>(image, patch.top + y, patch.left + x, channels))) return true;
          }
        }
      }
    }
    return false;
  }

  /// One vector of the tile's sums, from the transformed filters of those outputs.
  INGOT_NOINLINE static void convolve_directly(const Patch& patch, ShortFilters short_filters, const float* weights,
                                               Index position_stride, Sums& sums) {
    for (auto& line : sums) line = vectors_of<Width>([](int) INGOT_INLINE_LAMBDA { return simd::zero(); });
    const PlainImage image = patch.image;
    const Index end_y = smaller(image.height - patch.top, down);
    const Index end_x = smaller(image.width - patch.left, across);
    float inputs[down][across] = {};
    for (Index channel = 0; channel < image.channels; ++channel) {
      for (Index y = larger(-patch.top, 0); y < end_y; ++y) {
        for (Index x = larger(-patch.left, 0); x < end_x; ++x) {
          inputs[y][x] =
              image.data[(patch.top + y) * image.line_stride + (patch.left + x) * image.pixel_stride + channel];
        }
      }
      const auto taps = recover_taps(weights + channel * panel_width, position_stride);
      const Index wide = channel < image.channels - short_filters.channels ? Wide : short_filters.taps;
      INGOT_NO_UNROLL
      for (int y = 0; y < Height; ++y) {
        Array<simd::Vec, Width> line = sums[y];
        INGOT_NO_UNROLL
        for (Index tap_x = 0; tap_x < wide; ++tap_x) {
          INGOT_UNROLL
          for (int tap_y = 0; tap_y < Tall; ++tap_y) {
            INGOT_UNROLL
            for (int x = 0; x < Width; ++x)
              line[x] = simd::fma(inputs[y + tap_y][x + tap_x], taps[tap_y][tap_x], line[x]);
          }
        }
        sums[y] = line;
      }
    }
  }

private:
  /// Undoes the transform of one channel's filters, which spares the model a second copy of them.
  INGOT_INLINE static Array<Array<simd::Vec, Wide>, Tall> recover_taps(const float* weights, Index position_stride) {
    Array<simd::Vec, across> lines[Tall];
    INGOT_NO_UNROLL
    for (int x = 0; x < across; ++x) {
      const auto column = WinogradAxis<down>::template taps<Tall>(vectors_of<down>(
          [&](int y) INGOT_INLINE_LAMBDA { return simd::load(weights + (y * across + x) * position_stride); }));
      INGOT_UNROLL
      for (int y = 0; y < Tall; ++y) lines[y][x] = column[y];
    }
    Array<Array<simd::Vec, Wide>, Tall> taps;
    simd::Vec largest = simd::zero();
    for (int y = 0; y < Tall; ++y) {
      taps[y] = WinogradAxis<across>::template taps<Wide>(lines[y]);
      for (int x = 0; x < Wide; ++x) largest = simd::at_least(abs(taps[y][x]), largest);
    }
    // A tap of zero comes back as rounding noise, which an outlier would magnify.
    for (int y = 0; y < Tall; ++y) {
      for (int x = 0; x < Wide; ++x) taps[y][x] = select(abs(taps[y][x]) < largest * 4e-6F, 0.0F, taps[y][x]);
    }
    return taps;
  }
};

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
