// Convolutions and matrix products of 8-bit inputs and weights, packed for vector units.
//
// Each adds up (input - zero) * (weight - its zero) exactly, in 32 bits. An int32 output receives those sums. Otherwise
// they are scaled and get a bias, and then `finish` is an epilogue for a float output, or OutputQuantization or a
// Residual for int8. `scratch` holds the input with its padding, and detail::image_slack bytes. With PanelFilters
// whose channels come in whole quads, it is a detail::OutlierRoom for that input.
#ifndef INGOT_KERNELS_INTEGER_CONV_HPP
#define INGOT_KERNELS_INTEGER_CONV_HPP

#include "ingot/core/parallel_for.hpp"
#include "ingot/core/task_size.hpp"
#include "ingot/kernels/integer/depthwise.hpp"
#include "ingot/kernels/integer/tile.hpp"

namespace ingot {
inline namespace INGOT_ABI {

struct PanelFilters {
  /// [groups, panels, quads of all runs, 16, 4]. With weight zeros, each group ends in one more filter, of ones.
  const int8_t* weights;
  ChannelTables tables;
  Runs runs = Runs::rows;
  Index groups = 1;
};

namespace detail {

/// Output pixels whose inputs stay in the cache while all filters pass over them.
struct PixelBlock {
  static constexpr Index most = simd::lanes > 1 ? 72 : 8; ///< A multiple of the rows of each tile.
  static constexpr Index chunk = smaller(most, 24);       ///< Those whose sums are kept at once, for wide tiles.
  Index first;
  Index count;
  Index offsets[most];

  PixelBlock(const PlaneGeometry& geometry, const PaddedImage& image, Index block)
      : first(block * most), count(smaller(geometry.pixels() - first, most)) {
    PlanePosition at;
    if (block > 0) {
      const Index line = first / geometry.x.outputs;
      at = {line / geometry.y.outputs, line % geometry.y.outputs, first % geometry.x.outputs};
    }
    const Index step = geometry.x.stride * image.pixel_stride;
    for (Index i = 0; i < count; at.advance(geometry)) {
      const Index end = smaller(count, i + geometry.x.outputs - at.x);
      for (Index offset = image.offset(geometry, at); i < end; ++i, offset += step) offsets[i] = offset;
      at.x = geometry.x.outputs - 1;
    }
    for (Index i = count; i < smaller(count + 7, most); ++i) offsets[i] = offsets[count - 1];
  }
};

/// Some neighbouring filters of one group.
struct FilterStrip {
  TileInputs inputs;
  const int8_t* weights;
  Index first_channel;
  Index channels;
  bool ends_in_ones;
};

/// Requantises whole tiles while they are in registers, which is most of the work of a shallow layer. Gives the number
/// of pixels that it took from the start of the block.
template <int Vectors, class Output>
INGOT_NOINLINE Index multiply_and_store(const void* output, const RunLoops& run_loops, const FilterStrip& strip,
                                        const PixelBlock& block) {
  constexpr int rows = integer_tile_rows(Vectors);
  constexpr bool takes_part = Vectors < 4 && simd::stores_rounded<Index>;
  const Index last_count = strip.channels - (Vectors - 1) * simd::lanes;
  if constexpr (Vectors > 1) {
    if (last_count <= 0) return multiply_and_store<Vectors - 1, Output>(output, run_loops, strip, block);
  }
  if constexpr (Vectors == 4 || rows % 4 == 0) {
    if (!takes_part && last_count < simd::lanes) return 0;
    const auto out = static_cast<const Output*>(output)->local();
    const RunLoops loops = run_loops;
    const FilterStrip filters = strip;
    const Index panel_bytes = loops.panel_bytes();
    const Index tiles = block.count / rows;
    ChannelVector entries[Vectors];
    simd::Ints initial[Vectors];
    INGOT_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      entries[v] = out.entries_at(filters.first_channel + v * simd::lanes);
      initial[v] = simd::Ints(0) - entries[v].excess;
    }
    for (Index tile = 0; tile < tiles; ++tile) {
      simd::free_registers();
      simd::Ints sums[rows][Vectors];
      INGOT_UNROLL
      for (int i = 0; i < rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = initial[i % Vectors];
      accumulate_tile(loops, panel_bytes, filters.inputs, block.offsets + tile * rows, filters.weights,
                      prefetch_distance<Vectors>(tile, panel_bytes), sums);
      if constexpr (takes_part) {
        out.store_registers(sums, entries, block.first + tile * rows, filters.first_channel, last_count);
      } else {
        out.store_registers(sums, entries, block.first + tile * rows, filters.first_channel, simd::Whole{});
      }
    }
    return tiles * rows;
  }
  return 0;
}

/// A TileSink, and multiply_and_store() if that suits its output.
struct StripSink : TileSink {
  Index (*multiply_and_store)(const void*, const RunLoops&, const FilterStrip&, const PixelBlock&) = nullptr;

  template <class Filters, class Output> INGOT_INLINE static StripSink of(const Output& output) {
    if constexpr (is_same<Filters, PanelFilters> && is_same<decltype(output.data), int8_t*> &&
                  simd::stores_rounded<simd::Whole>) {
      return {TileSink::of(output), detail::multiply_and_store<integer_tile_vectors, Output>};
    }
    return {TileSink::of(output)};
  }
};

/// For the pixels of the block from `row` on.
template <int Vectors>
INGOT_INLINE void multiply_strip(const RunLoops& loops, const FilterStrip& strip, const PixelBlock& block, Index row,
                                 simd::Ints* sums, int32_t* input_sums, TileSink sink) {
  if constexpr (Vectors > 1) {
    if (strip.channels + (strip.ends_in_ones ? 1 : 0) <= (Vectors - 1) * simd::lanes) {
      return multiply_strip<Vectors - 1>(loops, strip, block, row, sums, input_sums, sink);
    }
  }
  constexpr Index chunk = Vectors == 1 ? PixelBlock::most : PixelBlock::chunk;
  for (; row < block.count; row += chunk) {
    const Index count = smaller(block.count - row, chunk);
    multiply_pixels<integer_tile_rows(Vectors), Vectors>(loops, strip.inputs, block.offsets + row, count, strip.weights,
                                                         sums);
    for (Index i = 0; strip.ends_in_ones && i < count; ++i) {
      memcpy(input_sums + row + i, at<int32_t>(static_cast<void*>(sums + i * Vectors), 0) + strip.channels, 4);
    }
    sink.store(sink.output, sums, Vectors, block.first + row, count, strip.first_channel, strip.channels,
               input_sums ? input_sums + row : nullptr);
  }
}

INGOT_NOINLINE inline void multiply_block(const PlaneGeometry& geometry, const PaddedImage& image,
                                          const PanelFilters& filters, Index block_number, const StripSink& sink) {
  constexpr Index width = integer_tile_vectors * simd::lanes;
  const PixelBlock block(geometry, image, block_number);
  const RunLoops loops = run_loops(geometry, image, filters.runs, filters.groups);
  const bool has_zeros = filters.tables.weight_zeros != nullptr;
  const Index inputs = per_group(geometry.channels, filters.groups);
  const Index channels = per_group(geometry.outputs, filters.groups);
  const Index columns = channels + (has_zeros ? 1 : 0);
  simd::Ints sums[larger(PixelBlock::most, PixelBlock::chunk * integer_tile_vectors)];
  int32_t input_sums[PixelBlock::most];

  for (Index group = 0; group < filters.groups; ++group) {
    const Index last = (columns - 1) / width * width;
    for (Index next = 0; next <= last; next += width) {
      // All strips need what the filter of ones gives, which is in the last.
      const Index column = has_zeros ? last - next : next;
      const Index panel = group * ceil_div(columns, panel_width) + column / panel_width;
      const FilterStrip strip{{image.data + group * inputs, &image.outliers},
                              filters.weights + panel * loops.panel_bytes() + column % panel_width * 4,
                              group * channels + column,
                              smaller(channels - column, width),
                              has_zeros && column + width >= columns};
      const Index done =
          sink.multiply_and_store && !has_zeros ? sink.multiply_and_store(sink.output, loops, strip, block) : 0;
      multiply_strip<integer_tile_vectors>(loops, strip, block, done, sums, has_zeros ? input_sums : nullptr, sink);
    }
  }
}

INGOT_NOINLINE inline void multiply_block(const PlaneGeometry& geometry, const PaddedImage& image,
                                          const DepthwiseFilters& filters, Index block_number, TileSink sink) {
  constexpr int rows = integer_tile_rows(1);
  const PixelBlock block(geometry, image, block_number);
  const RunLoops loops = run_loops(geometry, image, Runs::taps, 1);
  const Index channels = geometry.channels;
  const Index tap_stride = round_up(channels, panel_width);
  simd::Ints sums[PixelBlock::most];
  for (Index channel = 0; channel < channels; channel += simd::lanes) {
    const simd::InputByte* inputs = image.data + channel;
    const int16_t* weights = filters.weights + channel;
    if (block.count == 1) {
      multiply_channels<1>(loops, inputs, block.offsets, weights, tap_stride, sums);
    } else {
      for (Index row = 0; row < block.count; row += rows) {
        multiply_channels<rows>(loops, inputs, block.offsets + row, weights, tap_stride, sums + row);
      }
    }
    sink.store(sink.output, sums, 1, block.first, block.count, channel, smaller(channels - channel, simd::lanes),
               nullptr);
  }
}

/// The product of one row. It uses each weight once, so its tiles are wide, and too short to share with other layers.
template <Index Depth, Index Channels, class Out, class Finish>
INGOT_INLINE void multiply_row(QuantizedInput in, const PanelFilters& filters, Out out, const Finish& finish,
                               void* scratch) {
  constexpr RunLoops loops{1, 0, 1, 0, ceil_div(Depth, 4)};
  constexpr Index most_vectors = 4;
  constexpr Index width = most_vectors * simd::lanes;
  simd::copy_flipped(static_cast<uint8_t*>(scratch), in.bytes, Depth, in.flip);
  PaddedImage row{static_cast<const simd::InputByte*>(scratch), in.zero, Depth, Depth, Depth, Depth};
  if constexpr (Depth % 4 == 0 && Channels >= width) prepare_for_byte_products(row, Depth, scratch);
  const auto output = integer_output(out, filters.tables, row.zero, finish);

  simd::Ints sums[most_vectors];
  const auto multiply = [&](Index column, auto vectors) INGOT_INLINE_LAMBDA {
    constexpr Index offset = 0;
    const int8_t* panel = filters.weights + column / panel_width * loops.panel_bytes();
    multiply_tile<1, decltype(vectors)::value>(loops, loops.panel_bytes(), {row.data, &row.outliers}, &offset,
                                               panel + column % panel_width * 4, sums);
  };
  const bool has_zeros = filters.tables.weight_zeros != nullptr;
  int32_t input_sums[simd::lanes] = {};
  if (has_zeros) {
    multiply(Channels - Channels % simd::lanes, Fixed<1>{});
    simd::store_ints(input_sums, sums[0]);
  }
  const auto finish_strip = [&](Index column, auto channels) INGOT_INLINE_LAMBDA {
    using Vectors = Fixed<ceil_div(decltype(channels)::value, simd::lanes)>;
    multiply(column, Vectors{});
    output.store_tile(sums, Vectors{}, 0, 1, column, channels,
                      has_zeros ? input_sums + Channels % simd::lanes : nullptr);
  };
  for (Index column = 0; column + width <= Channels; column += width) finish_strip(column, Fixed<width>{});
  if constexpr (Channels % width != 0) finish_strip(Channels - Channels % width, Fixed<Channels % width>{});
}

INGOT_NOINLINE inline PaddedImage prepare_image(const PlaneGeometry& geometry, QuantizedInput in,
                                                const PanelFilters& filters, void* scratch) {
  PaddedImage image = pad_image(geometry, in, filters.runs == Runs::planes, scratch);
  if (filters.runs != Runs::planes && per_group(geometry.channels, filters.groups) % 4 == 0)
    prepare_for_byte_products(image, geometry.batch * image.image_stride, scratch);
  return image;
}

INGOT_INLINE PaddedImage prepare_image(const PlaneGeometry& geometry, QuantizedInput in,
                                       const DepthwiseFilters& /*filters*/, void* scratch) {
  return pad_image(geometry, in, false, scratch);
}

constexpr Index groups_of(const PanelFilters& filters, const PlaneGeometry&) { return filters.groups; }
constexpr Index groups_of(const DepthwiseFilters&, const PlaneGeometry& geometry) { return geometry.channels; }

template <class Threads, class Filters>
INGOT_NOINLINE void multiply_blocks(const Threads& threads, const PlaneGeometry& geometry, const PaddedImage& image,
                                    const Filters& filters, const StripSink& sink) {
  const Index blocks = ceil_div(geometry.pixels(), PixelBlock::most);
  const Index depth = geometry.y.taps * geometry.x.taps * per_group(geometry.channels, groups_of(filters, geometry));
  // A block counts as one element for every two weights that pass over it.
  const Index per_task = is_same<Threads, Serial> ? 1 : grain_for(larger(depth, 32) * geometry.outputs / 2);
  parallel_for(threads, ceil_div(blocks, per_task), [&](Index task) {
    for (Index block = task * per_task; block < smaller(blocks, (task + 1) * per_task); ++block) {
      multiply_block(geometry, image, filters, block, sink);
    }
  });
}

template <class Threads, class Filters, class Out, class Finish>
INGOT_INLINE void convolve_int8(const Threads& threads, const PlaneGeometry& geometry, QuantizedInput in,
                                const Filters& filters, Out out, const Finish& finish, void* scratch) {
  if (geometry.pixels() == 0) return;
  const PaddedImage image = prepare_image(geometry, in, filters, scratch);
  const auto output = integer_output(out, filters.tables, image.zero, finish);
  multiply_blocks(threads, geometry, image, filters, StripSink::of<Filters>(output));
}

} // namespace detail

/// `in` and `out` are [batch, height, width, channels]. The pixels of `out` are evenly spaced, and its channels
/// adjacent. `filters` are PanelFilters or DepthwiseFilters.
template <class Threads, class In, class Filters, class W, class Out, class Finish>
INGOT_NOINLINE void integer_conv(const Threads& threads, In in, int32_t zero, const Filters& filters, W window, Out out,
                                 const Finish& finish, void* scratch) {
  const detail::PlaneGeometry geometry = detail::plane_geometry_of(in, window, out);
  const detail::QuantizedInput input(in.data, zero);
  if constexpr (detail::is_same<Filters, DepthwiseFilters> && detail::has_sliding_kernel<W>()) {
    const auto output = detail::integer_output(out, filters.tables, input.zero, finish);
    detail::slide_depthwise<detail::SlidingShapeOf<W>>(threads, geometry, input, filters, detail::TileSink::of(output),
                                                       scratch);
  } else {
    detail::convolve_int8(threads, geometry, input, filters, out, finish, scratch);
  }
}

/// `in` is [rows, depth] and `out` [rows, columns].
template <class Threads, class In, class Out, class Finish>
INGOT_NOINLINE void integer_matmul(const Threads& threads, In in, int32_t zero, const PanelFilters& filters, Out out,
                                   const Finish& finish, void* scratch) {
  using Depth = ExtentOf<1, In>;
  using Channels = ExtentOf<1, Out>;
  const detail::QuantizedInput input(in.data, zero);
  if constexpr (detail::is_same<ExtentOf<0, In>, Fixed<1>> && is_fixed<Depth> && is_fixed<Channels> &&
                detail::is_same<decltype(stride<1>(in)), Fixed<1>>) {
    detail::multiply_row<Depth::value, Channels::value>(input, filters, out, finish, scratch);
  } else {
    detail::convolve_int8(threads, detail::plane_geometry_of(in, out), input, filters, out, finish, scratch);
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
