// 3 x 3 convolutions of 8-bit inputs by Winograd's F(4 x 4, 3 x 3), with the same exact sums as integer_conv().
//
// The transforms are scaled to whole numbers, and their results fit 16 bits. A tile then yields 576 times its sums,
// modulo 2^32. That is 64 times an odd number, whose inverse recovers the lowest 26 bits of each sum. The filters are
// transformed as they are needed, so they take no more room and are packed as for any other kernel.
#ifndef INGOT_KERNELS_INTEGER_WINOGRAD_HPP
#define INGOT_KERNELS_INTEGER_WINOGRAD_HPP

#include "ingot/kernels/integer/conv.hpp"

namespace ingot {
inline namespace INGOT_ABI {

#if defined(INGOT_SIMD_HAS_HALVES)
namespace detail {

/// Each result is at most 10 times the largest operand.
INGOT_INLINE void transform_inputs(const simd::Halves (&d)[6], simd::Halves (&t)[6]) {
  const simd::Halves even = d[4] - (d[2] << 2);
  const simd::Halves odd = d[3] - (d[1] << 2);
  const simd::Halves far_even = d[4] - d[2];
  const simd::Halves far_odd = (d[3] - d[1]) << 1;
  t[0] = ((d[0] - d[2]) << 2) + far_even;
  t[1] = even + odd;
  t[2] = even - odd;
  t[3] = far_even + far_odd;
  t[4] = far_even - far_odd;
  t[5] = d[5] - d[3] - (far_odd << 1);
}

/// At most 12 times the largest tap.
template <int Position> INGOT_INLINE simd::Halves transform_taps(const simd::Halves (&g)[3]) {
  if constexpr (Position == 0) return g[0] * int16_t{6};
  if constexpr (Position == 1) return g[0] + g[2] + g[1];
  if constexpr (Position == 2) return g[0] + g[2] - g[1];
  if constexpr (Position == 3) return g[0] + (g[2] << 2) + (g[1] << 1);
  if constexpr (Position == 4) return g[0] + (g[2] << 2) - (g[1] << 1);
  if constexpr (Position == 5) return g[2] * int16_t{12};
}

/// Gives 24 times the sums. The products lie `stride` apart.
INGOT_INLINE void transform_products(const simd::Ints* m, Index stride, simd::Ints (&y)[4]) {
  const simd::Ints even = simd::shift_left(m[stride] + m[2 * stride], 2);
  const simd::Ints odd = simd::shift_left(m[stride] - m[2 * stride], 2);
  const simd::Ints far_even = m[3 * stride] + m[4 * stride];
  const simd::Ints far_odd = simd::shift_left(m[3 * stride] - m[4 * stride], 1);
  y[0] = m[0] + far_even - even;
  y[1] = far_odd - odd;
  y[2] = simd::shift_left(far_even, 2) - even;
  y[3] = simd::shift_left(far_odd, 2) - odd + simd::shift_left(m[5 * stride], 1);
}

/// One tile, from its first input on. The positions of the result lie `position_bytes` apart.
INGOT_NOINLINE inline void transform_input_tile(const int8_t* from, Index row_stride, Index channels, uint8_t* to,
                                                Index position_bytes) {
  for (Index channel = 0; channel < channels; channel += 2 * simd::lanes) {
    simd::Halves rows[6][6];
    INGOT_NO_UNROLL
    for (Index y = 0; y < 6; ++y) {
      simd::Halves row[6];
      INGOT_UNROLL
      for (Index x = 0; x < 6; ++x) row[x] = simd::widen_quads(from + y * row_stride + x * channels + channel);
      transform_inputs(row, rows[y]);
    }
    INGOT_NO_UNROLL
    for (Index x = 0; x < 6; ++x) {
      simd::Halves column[6];
      transform_inputs({rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x], rows[5][x]}, column);
      INGOT_UNROLL
      for (Index y = 0; y < 6; ++y) {
        simd::store_ints(to + (6 * y + x) * position_bytes + 2 * channel, column[y].bits);
      }
    }
  }
}

/// Some channels of one vector of filters, as they are packed.
struct FilterQuads {
  const int8_t* weights;
  Index quads;
  Index tap_bytes;
};

/// One row of positions. `to` is [pairs of channels, `vectors`] for each, and they lie `position_stride` apart.
template <int Row>
INGOT_NOINLINE void transform_filter_row(FilterQuads filters, simd::Ints* to, Index vectors, Index position_stride) {
  const auto transform_pair = [&](const simd::Ints(&taps)[3][3], auto odd) INGOT_INLINE_LAMBDA {
    constexpr int which = decltype(odd)::value;
    simd::Halves row[3];
    INGOT_UNROLL
    for (Index x = 0; x < 3; ++x) {
      row[x] = transform_taps<Row>({simd::widen_alternate<which>(taps[0][x]), simd::widen_alternate<which>(taps[1][x]),
                                    simd::widen_alternate<which>(taps[2][x])});
    }
    const simd::Halves positions[] = {transform_taps<0>(row), transform_taps<1>(row), transform_taps<2>(row),
                                      transform_taps<3>(row), transform_taps<4>(row), transform_taps<5>(row)};
    INGOT_UNROLL
    for (Index x = 0; x < 6; ++x) to[x * position_stride] = positions[x].bits;
    to += vectors;
  };
  for (Index quad = 0; quad < filters.quads; ++quad, filters.weights += 4 * panel_width) {
    simd::Ints taps[3][3];
    INGOT_UNROLL
    for (Index i = 0; i < 9; ++i) taps[i / 3][i % 3] = simd::load_ints(filters.weights + i * filters.tap_bytes);
    transform_pair(taps, Fixed<0>{});
    transform_pair(taps, Fixed<1>{});
  }
}

/// The products at one position. `results` is [tiles, positions, Vectors].
template <int Rows, int Vectors>
INGOT_NOINLINE void multiply_halves(const uint8_t* inputs, Index tile_bytes, Index tiles, const simd::Ints* filters,
                                    Index pairs, simd::Ints* results) {
  constexpr Index result_stride = IntegerWinogradPlan::positions * Vectors;
  for (; tiles >= Rows; tiles -= Rows, inputs += Rows * tile_bytes, results += Rows * result_stride) {
    simd::Ints sums[Rows][Vectors];
    INGOT_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = simd::Ints(0);
    INGOT_NO_UNROLL
    for (Index pair = 0; pair < pairs; ++pair) {
      INGOT_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const simd::Ints x = simd::broadcast_quad(inputs + row * tile_bytes + 4 * pair);
        INGOT_UNROLL
        for (int v = 0; v < Vectors; ++v)
          sums[row][v] = simd::add_product(sums[row][v], x, filters[pair * Vectors + v]);
      }
    }
    INGOT_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i)
      results[i / Vectors * result_stride + i % Vectors] = sums[i / Vectors][i % Vectors];
  }
  if constexpr (Rows > 1) {
    if (tiles > 0) multiply_halves<(Rows > 4 ? 4 : 1), Vectors>(inputs, tile_bytes, tiles, filters, pairs, results);
  }
}

/// One tile and one vector of filters. `sums` is [4 rows, 4 columns, vectors], and its rows lie `row_stride` apart.
INGOT_NOINLINE inline void transform_product_tile(const simd::Ints* products, Index vectors, bool accumulates,
                                                  simd::Ints* sums, Index row_stride) {
  constexpr int32_t ninth = 0x38E38E39; // Modulo 2^32.
  simd::Ints rows[6][4];
  INGOT_UNROLL
  for (Index y = 0; y < 6; ++y) transform_products(products + 6 * y * vectors, vectors, rows[y]);
  INGOT_UNROLL
  for (Index x = 0; x < 4; ++x) {
    const simd::Ints column[] = {rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x], rows[5][x]};
    simd::Ints scaled[4];
    transform_products(column, 1, scaled);
    INGOT_UNROLL
    for (Index y = 0; y < 4; ++y) {
      simd::Ints& sum = sums[y * row_stride + x * vectors];
      const simd::Ints part = simd::shift_right(scaled[y] * simd::Ints(ninth), 6);
      sum = accumulates ? sum + part : part;
    }
  }
}

/// Consecutive tiles, in one slot of the scratch.
class WinogradBlock {
public:
  WinogradBlock(const PlaneGeometry& geometry, const IntegerWinogradPlan& plan, Index first, Index count, uint8_t* slot)
      : geometry_(geometry), plan_(plan), first_(first), count_(count), inputs_(slot),
        filters_(at<simd::Ints>(slot, size_t(plan.input_bytes()))),
        products_(at<simd::Ints>(filters_, size_t(plan.filter_bytes()))),
        sums_(at<simd::Ints>(products_, size_t(plan.product_bytes()))) {}

  void read(const PaddedImage& image) const {
    for_each_run([&](Index tile, Index tiles, const PlanePosition& corner) {
      const auto* from = at<int8_t>(image.data, size_t(image.offset(geometry_, corner)));
      for (Index i = 0; i < tiles; ++i) {
        transform_input_tile(from + 4 * i * image.pixel_stride, image.row_stride, geometry_.channels,
                             inputs_ + (tile + i) * plan_.tile_bytes(), plan_.position_bytes());
      }
    });
  }

  /// Computes and stores the outputs of `Vectors` vectors of filters, from `column` on.
  template <int Vectors> INGOT_NOINLINE void convolve(const int8_t* weights, Index column, TileSink sink) const {
    const Index row_stride = 4 * count_ * Vectors;
    for (Index channel = 0; channel < geometry_.channels; channel += IntegerWinogradPlan::chunk) {
      multiply<Vectors>(weights, column, channel);
      for (Index tile = 0; tile < count_; ++tile) {
        for (Index v = 0; v < Vectors; ++v) {
          transform_product_tile(products_ + tile * IntegerWinogradPlan::positions * Vectors + v, Vectors, channel > 0,
                                 sums_ + 4 * tile * Vectors + v, row_stride);
        }
      }
    }
    const Index height = geometry_.y.outputs;
    const Index width = geometry_.x.outputs;
    for_each_run([&](Index tile, Index tiles, const PlanePosition& corner) {
      for (Index y = 0; y < smaller(height - corner.y, 4); ++y) {
        sink.store(sink.output, sums_ + y * row_stride + 4 * tile * Vectors, Vectors,
                   (corner.image * height + corner.y + y) * width + corner.x, smaller(width - corner.x, 4 * tiles),
                   column, smaller(geometry_.outputs - column, Vectors * simd::lanes), nullptr);
      }
    });
  }

private:
  /// Calls body(first tile, tiles, first output) for the tiles in each row.
  template <class Body> INGOT_INLINE void for_each_run(Body body) const {
    const Index across = ceil_div(geometry_.x.outputs, 4);
    const Index down = ceil_div(geometry_.y.outputs, 4);
    for (Index tile = 0; tile < count_;) {
      const Index line = (first_ + tile) / across;
      const Index x = (first_ + tile) % across;
      const Index tiles = smaller(count_ - tile, across - x);
      body(tile, tiles, PlanePosition{line / down, 4 * (line % down), 4 * x});
      tile += tiles;
    }
  }

  /// One row of positions at a time, so that their filters stay in the first cache.
  template <int Vectors> INGOT_INLINE void multiply(const int8_t* weights, Index column, Index channel) const {
    constexpr void (*transform_rows[])(FilterQuads, simd::Ints*, Index, Index) = {
        transform_filter_row<0>, transform_filter_row<1>, transform_filter_row<2>,
        transform_filter_row<3>, transform_filter_row<4>, transform_filter_row<5>};
    constexpr int rows = simd::registers >= 32 || Vectors == 1 ? 8 : simd::dot_tile_rows;
    const Index pairs = smaller(geometry_.channels - channel, IntegerWinogradPlan::chunk) / 2;
    const Index tap_bytes = geometry_.channels * panel_width;
    for (Index y = 0; y < 6; ++y) {
      for (Index v = 0; v < Vectors; ++v) {
        const Index first = column + v * simd::lanes;
        const int8_t* panel = weights + first / panel_width * 9 * tap_bytes;
        transform_rows[y]({panel + channel * panel_width + first % panel_width * 4, pairs / 2, tap_bytes}, filters_ + v,
                          Vectors, pairs * Vectors);
      }
      for (Index x = 0; x < 6; ++x) {
        const Index position = 6 * y + x;
        multiply_halves<rows, Vectors>(inputs_ + position * plan_.position_bytes() + 2 * channel, plan_.tile_bytes(),
                                       count_, filters_ + x * pairs * Vectors, pairs, products_ + position * Vectors);
      }
    }
  }

  const PlaneGeometry& geometry_;
  const IntegerWinogradPlan& plan_;
  Index first_, count_;
  uint8_t* inputs_;      ///< [positions, tiles, channels] halves
  simd::Ints* filters_;  ///< [6 positions, pairs of channels, vectors]
  simd::Ints* products_; ///< [tiles, positions, vectors]
  simd::Ints* sums_;     ///< [4 rows, 4 * tiles, vectors]
};

/// Its inputs are signed on every target, which halves the largest sum.
template <class Threads>
INGOT_NOINLINE void convolve_winograd(const Threads& threads, const PlaneGeometry& geometry, QuantizedInput in,
                                      const IntegerWinogradPlan& plan, const int8_t* weights, TileSink sink,
                                      void* scratch) {
  constexpr Index width = 2 * simd::lanes;
  PlaneGeometry whole_tiles = geometry;
  whole_tiles.y.outputs = round_up(geometry.y.outputs, 4);
  whole_tiles.x.outputs = round_up(geometry.x.outputs, 4);
  auto* slots = static_cast<uint8_t*>(scratch);
  const PaddedImage image = pad_image(whole_tiles, in, false, slots + plan.slots * plan.slot_bytes());

  // Blocks of equal size, in whole register tiles. Where they are too few for the threads, those share out the filters.
  const Index tiles = plan.tiles;
  const Index block = smaller(round_up(ceil_div(tiles, ceil_div(tiles, plan.block)), 8), plan.block);
  const Index blocks = ceil_div(tiles, block);
  const Index tasks = is_same<Threads, Serial> ? 1 : plan.slots;
  const Index strips = ceil_div(geometry.outputs, width);
  parallel_for(threads, tasks, [&](Index task) {
    const Index end = (task + 1) * blocks * strips / tasks;
    for (Index i = task * blocks * strips / tasks; i < end;) {
      const Index first = i / strips * block;
      const WinogradBlock current(geometry, plan, first, smaller(tiles - first, block),
                                  slots + task * plan.slot_bytes());
      current.read(image);
      for (Index column = i % strips * width; column < geometry.outputs && i < end; column += width, ++i) {
        if (geometry.outputs - column > simd::lanes) {
          current.convolve<2>(weights, column, sink);
        } else {
          current.convolve<1>(weights, column, sink);
        }
      }
    }
  });
}

#if defined(INGOT_SIMD_HAS_SATURATING_DOT)
inline constexpr IntegerWinogradCosts integer_winograd_costs = IntegerWinogradCosts::with_saturating_dot(simd::lanes);
#else
inline constexpr IntegerWinogradCosts integer_winograd_costs =
    simd::has_byte_dot ? IntegerWinogradCosts::with_dot(simd::lanes) : IntegerWinogradCosts::with_widening(simd::lanes);
#endif

} // namespace detail
#endif

/// As integer_conv(), for 3 x 3 taps without stride, dilation, groups or weight zeros, and a multiple of four input
/// channels, in Runs::rows. It uses Winograd's method where this target gains by it. `scratch` is aligned to 64 bytes,
/// and holds the plan's slots before what integer_conv() needs for an output of whole tiles.
template <class Threads, class In, class W, class Out, class Finish>
INGOT_NOINLINE void integer_winograd_conv(const Threads& threads, In in, int32_t zero, const PanelFilters& filters,
                                          W window, Out out, const Finish& finish, void* scratch) {
#if defined(INGOT_SIMD_HAS_HALVES)
  const detail::PlaneGeometry geometry = detail::plane_geometry_of(in, window, out);
  const detail::IntegerWinogradPlan plan(geometry.batch, geometry.y.outputs, geometry.x.outputs, geometry.channels,
                                         geometry.outputs);
  if (plan.pays(detail::integer_winograd_costs)) {
    const detail::QuantizedInput input = detail::QuantizedInput(in.data, zero).with_other_sign();
    const auto output = detail::integer_output(out, filters.tables, input.zero, finish);
    return detail::convolve_winograd(threads, geometry, input, plan, filters.weights, detail::TileSink::of(output),
                                     scratch);
  }
#endif
  integer_conv(threads, in, zero, filters, window, out, finish, scratch);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
