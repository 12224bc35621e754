// Depthwise convolutions of 8-bit inputs with the usual square windows.
//
// A window slides along a row of the input where that lies, for one vector of channels. Each lane holds several rows of
// a column side by side, so that one instruction multiplies them all, and two rows of outputs can share them.
#ifndef INGOT_KERNELS_INTEGER_DEPTHWISE_HPP
#define INGOT_KERNELS_INTEGER_DEPTHWISE_HPP

#include "ingot/core/parallel_for.hpp"
#include "ingot/core/task_size.hpp"
#include "ingot/kernels/integer/output.hpp"
#include "ingot/kernels/integer/padded_image.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// One filter of one channel for each channel.
struct DepthwiseFilters {
  const int16_t* weights; ///< [taps, channels rounded up to 16], with their zeros taken off.
  ChannelTables tables;
};

namespace detail {

template <Index Side, Index Stride> struct SlidingShape {
  static constexpr Index side = Side;
  static constexpr Index stride = Stride;
};

template <class W> constexpr bool has_sliding_kernel() {
  if constexpr (is_fixed_plane_window<W>()) {
    constexpr Index side = get<0>(decltype(W::taps){});
    constexpr Index stride = get<0>(decltype(W::strides){});
    return (side == 3 || (side == 5 && simd::lanes > 1)) && side == get<1>(decltype(W::taps){}) && stride <= 2 &&
           stride == get<1>(decltype(W::strides){}) && decltype(W::dilations){}.product() == 1;
  }
  return false;
}

template <class W> using SlidingShapeOf = SlidingShape<get<0>(decltype(W::taps){}), get<0>(decltype(W::strides){})>;

/// The rows and columns of outputs whose sums are kept at once.
struct DepthwiseBand {
  static constexpr Index most_pixels = simd::lanes > 1 ? 128 : 16;
  Index image;
  Index first_row, rows;
  Index first_column, columns;
};

/// One vector of channels. `Taps` is simd::WideTaps or simd::NarrowTaps.
template <class Shape, class Taps> class SlidingWindow {
public:
  /// `weights` is [side, side].
  INGOT_INLINE explicit SlidingWindow(const simd::Ints* weights) {
    INGOT_UNROLL
    for (Index i = 0; i < lines * groups * side; ++i) {
      const Index line = i / side / groups;
      const Index group = i / side % groups;
      simd::Ints& packed = factors_[line][group][i % side];
      packed = simd::Ints(0);
      INGOT_UNROLL
      for (int slot = 0; slot < Taps::count; ++slot) {
        const Index row = group * Taps::count + slot - line;
        if (row >= 0 && row < side) packed = packed | in_slot(weights[row * side + i % side], slot);
      }
    }
  }

  /// `sums` is [rows, columns], with room for an even number of rows. `padding` is a vector of raw zero points.
  INGOT_INLINE void run(const PlaneGeometry& geometry, const uint8_t* image, uint8_t flip, const uint8_t* padding,
                        const DepthwiseBand& band, simd::Ints* sums) const {
    const Index width = geometry.x.inputs;
    const Index columns = band.columns;
    const Index left = geometry.x.start(band.first_column);
    const simd::Ints outside = Taps::template load<Taps::count>(repeated(padding).items, flip);
    for (Index line = 0; line < band.rows; line += lines, sums += lines * columns) {
      const uint8_t* rows[height];
      Index steps[height];
      INGOT_UNROLL
      for (Index i = 0; i < height; ++i) {
        const Index y = geometry.y.start(band.first_row + line) + i;
        const bool is_inside = y >= 0 && y < geometry.y.inputs && left < width;
        rows[i] = is_inside ? image + y * geometry.y.input_stride + larger(left, 0) * geometry.x.input_stride : padding;
        steps[i] = is_inside ? geometry.x.input_stride : 0;
      }

      simd::Ints window[side][groups];
      Index x = left;
      const auto load_column = [&](simd::Ints(&column)[groups]) INGOT_INLINE_LAMBDA {
        if (size_t(x++) < size_t(width)) {
          INGOT_UNROLL
          for (Index group = 0; group < groups - 1; ++group) {
            column[group] = Taps::template load<Taps::count>(rows + group * Taps::count, flip);
          }
          column[groups - 1] = Taps::template load<height - last_group>(rows + last_group, flip);
          INGOT_UNROLL
          for (Index i = 0; i < height; ++i) rows[i] += steps[i];
        } else {
          INGOT_UNROLL
          for (simd::Ints& taps : column) taps = outside;
        }
      };
      INGOT_UNROLL
      for (Index tap = 0; tap < kept; ++tap) load_column(window[tap]);
      INGOT_NO_UNROLL
      for (Index column = 0; column < columns; ++column) {
        INGOT_UNROLL
        for (Index tap = kept; tap < side; ++tap) load_column(window[tap]);
        INGOT_UNROLL
        for (Index i = 0; i < lines; ++i) sums[i * columns + column] = sum_of(window, i);
        INGOT_UNROLL
        for (Index i = 0; i < kept * groups; ++i) {
          window[i / groups][i % groups] = window[i / groups + Shape::stride][i % groups];
        }
      }
    }
  }

private:
  static constexpr Index side = Shape::side;
  static constexpr Index kept = side - Shape::stride; ///< The columns that neighbouring windows share.
  static constexpr Index lines = Shape::stride == 1 && Taps::count > 1 ? 2 : 1; ///< Rows of outputs in one sweep.
  static constexpr Index height = side + lines - 1;
  static constexpr Index groups = ceil_div(height, Taps::count);
  static constexpr Index last_group = (groups - 1) * Taps::count;

  INGOT_INLINE static simd::Ints in_slot(simd::Ints weights, [[maybe_unused]] int slot) {
    constexpr int bits = 32 / Taps::count;
    if constexpr (bits < 32) weights = simd::shift_left(weights & simd::Ints((1 << bits) - 1), slot * bits);
    return weights;
  }

  INGOT_INLINE static Array<const uint8_t*, 4> repeated(const uint8_t* row) { return {{row, row, row, row}}; }

  INGOT_INLINE simd::Ints sum_of(const simd::Ints (&window)[side][groups], Index line) const {
    simd::Ints sum(0);
    INGOT_UNROLL
    for (Index i = 0; i < side * groups; ++i) {
      sum = Taps::add(sum, window[i / groups][i % groups], factors_[line][i % groups][i / groups]);
    }
    return sum;
  }

  simd::Ints factors_[lines][groups][side];
};

template <class Shape>
INGOT_NOINLINE void slide_band(const PlaneGeometry& geometry, QuantizedInput in, const DepthwiseFilters& filters,
                               const DepthwiseBand& band, TileSink sink) {
  constexpr Index taps = Shape::side * Shape::side;
  const Index tap_stride = round_up(geometry.channels, panel_width);
  const Index first_pixel = (band.image * geometry.y.outputs + band.first_row) * geometry.x.outputs + band.first_column;
  const Index rows_at_once = band.columns == geometry.x.outputs ? band.rows : 1;
  uint8_t padding[simd::lanes];
  memset(padding, in.zero ^ in.flip, sizeof padding);
  simd::Ints sums[DepthwiseBand::most_pixels];

  for (Index channel = 0; channel < geometry.channels; channel += simd::lanes) {
    const uint8_t* image = in.bytes + band.image * geometry.batch_stride + channel;
    simd::Ints weights[taps];
    simd::Ints biased(0);
    INGOT_UNROLL
    for (Index tap = 0; tap < taps; ++tap) {
      weights[tap] = simd::widen(filters.weights + tap * tap_stride + channel);
      biased = biased | (weights[tap] + simd::Ints(128));
    }
    if (!is_same<simd::NarrowTaps, simd::WideTaps> && !simd::any(simd::to_floats(biased & simd::Ints(-256)) != 0.0F)) {
      SlidingWindow<Shape, simd::NarrowTaps>(weights).run(geometry, image, in.flip, padding, band, sums);
    } else {
      SlidingWindow<Shape, simd::WideTaps>(weights).run(geometry, image, in.flip, padding, band, sums);
    }
    for (Index row = 0; row < band.rows; row += rows_at_once) {
      sink.store(sink.output, sums + row * band.columns, 1, first_pixel + row * geometry.x.outputs,
                 rows_at_once * band.columns, channel, smaller(geometry.channels - channel, simd::lanes), nullptr);
    }
  }
}

template <class Shape, class Threads>
INGOT_NOINLINE void slide_depthwise(const Threads& threads, PlaneGeometry geometry, QuantizedInput in,
                                    const DepthwiseFilters& filters, TileSink sink, void* scratch) {
  if (geometry.pixels() == 0) return;
  // Only the copy may be read beyond its last channel.
  if (geometry.channels % simd::lanes != 0 || geometry.channel_stride != 1) {
    const PaddedImage image = pad_image(geometry, in, false, scratch);
    geometry = image.as_input_of(geometry);
    in = {image.data, image.zero};
  }
  const Index height = geometry.y.outputs;
  const Index width = geometry.x.outputs;
  const Index columns = smaller(width, DepthwiseBand::most_pixels / 2);
  const Index rows = DepthwiseBand::most_pixels / columns / 2 * 2;
  const Index per_image = ceil_div(height, rows);
  const Index per_task = is_same<Threads, Serial> ? 1 : grain_for(rows * width * geometry.channels / 4);
  parallel_for(threads, ceil_div(geometry.batch * per_image, per_task), [&](Index task) {
    for (Index i = task * per_task; i < smaller(geometry.batch * per_image, (task + 1) * per_task); ++i) {
      const Index row = i % per_image * rows;
      for (Index column = 0; column < width; column += columns) {
        slide_band<Shape>(geometry, in, filters,
                          {i / per_image, row, smaller(height - row, rows), column, smaller(width - column, columns)},
                          sink);
      }
    }
  });
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
