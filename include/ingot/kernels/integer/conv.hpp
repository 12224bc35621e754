// Convolutions and matrix products of 8-bit inputs and weights, packed for vector units.
//
// Each adds up (input - zero) * (weight - its zero) exactly, in 32 bits. An int32 output receives those sums. Otherwise
// they are scaled and get a bias, and then `finish` is an epilogue for a float output, or OutputQuantization or a
// Residual for int8. `scratch` holds the input with its padding, and detail::image_slack bytes.
#pragma once

#include "ingot/core/executor.hpp"
#include "ingot/core/task_size.hpp"
#include "ingot/kernels/dense/epilogue.hpp"
#include "ingot/kernels/integer/requantize.hpp"
#include "ingot/kernels/integer/tile.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// One entry for each output channel, and 15 more that may be read.
struct ChannelTables {
  const int32_t* weight_sums; ///< Of (weight - its zero).
  const float* scales;
  const float* biases;
  const int32_t* weight_zeros = nullptr;
};

struct PanelFilters {
  /// [groups, panels, quads of all runs, 16, 4]. With weight zeros, each group ends in one more filter, of ones.
  const int8_t* weights;
  ChannelTables tables;
  Runs runs = Runs::rows;
  Index groups = 1;
};

/// One filter of one channel for each channel.
struct DepthwiseFilters {
  const int16_t* weights; ///< [taps, channels rounded up to 16], with their zeros taken off.
  ChannelTables tables;
};

namespace detail {

/// Stores the sums of a tile.
template <class T, class Finish> struct IntegerOutput {
  T* data;
  Index row_stride;
  ChannelTables tables;
  int32_t input_zero;
  Finish finish;

  template <class Count>
  INGOT_INLINE void store(T* to, simd::Vec results, Index row, Index channel, Count count) const {
    if constexpr (is_same<Finish, OutputQuantization>) {
      simd::store_int8(to, finish.quantize(results), count);
    } else if constexpr (is_same<Finish, Residual>) {
      const simd::Ints others = simd::load_int8(finish.others + row * finish.row_stride + channel, count);
      simd::store_int8(to, finish.addition.of(finish.quantization.quantize(results), others), count);
    } else {
      simd::store(to, finish(results, row, channel, count), count);
    }
  }

  /// `sums` is [rows, vectors], for `channels` channels from `first_channel` on. `input_sums` go with weight zeros.
  INGOT_INLINE void store_tile(simd::Ints* sums, Index vectors, Index first_row, Index rows, Index first_channel,
                               Index channels, const int32_t* input_sums) const {
    const IntegerOutput self = *this; // Stores of bytes could change *this, for all the compiler knows.
    for (Index offset = 0; offset < channels; offset += simd::lanes, ++sums) {
      const Index channel = first_channel + offset;
      const simd::Ints excess = simd::load_ints(self.tables.weight_sums + channel) * simd::Ints(self.input_zero);
      const simd::Ints zeros = input_sums ? simd::load_ints(self.tables.weight_zeros + channel) : simd::Ints(0);
      const simd::Vec scale = simd::load(self.tables.scales + channel);
      const simd::Vec bias = simd::load(self.tables.biases + channel);
      for (Index row = 0; input_sums && row < rows; ++row) {
        sums[row * vectors] = sums[row * vectors] - zeros * simd::Ints(input_sums[row]);
      }
      with_lanes(channels - offset, [&](auto count) INGOT_INLINE_LAMBDA {
        for (Index row = 0; row < rows; ++row) {
          const simd::Ints sum = sums[row * vectors] - excess;
          T* to = self.data + (first_row + row) * self.row_stride + channel;
          if constexpr (is_same<T, int32_t>) {
            simd::store_ints(to, sum, count);
          } else {
            self.store(to, simd::fma(simd::to_floats(sum), scale, bias), first_row + row, channel, count);
          }
        }
      });
    }
  }
};

/// An IntegerOutput of any type, so that all layers share the loops around the tiles.
struct TileSink {
  const void* output;
  void (*store)(const void*, simd::Ints*, Index, Index, Index, Index, Index, const int32_t*);

  template <class Output> INGOT_INLINE static TileSink of(const Output& output) {
    return {&output, [](const void* self, simd::Ints* sums, Index vectors, Index first_row, Index rows,
                        Index first_channel, Index channels, const int32_t* input_sums) {
              static_cast<const Output*>(self)->store_tile(sums, vectors, first_row, rows, first_channel, channels,
                                                           input_sums);
            }};
  }
};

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
    for (Index i = count; i < smaller(count + 7, most); ++i) offsets[i] = 0;
  }
};

/// Some neighbouring filters of one group.
struct FilterStrip {
  const simd::InputByte* image;
  const int8_t* weights;
  Index first_channel;
  Index channels;
  bool ends_in_ones;
};

template <int Vectors>
INGOT_INLINE void multiply_strip(const RunLoops& loops, const FilterStrip& strip, const PixelBlock& block,
                                 simd::Ints* sums, int32_t* input_sums, TileSink sink) {
  if constexpr (Vectors > 1) {
    if (strip.channels + (strip.ends_in_ones ? 1 : 0) <= (Vectors - 1) * simd::lanes) {
      return multiply_strip<Vectors - 1>(loops, strip, block, sums, input_sums, sink);
    }
  }
  constexpr Index chunk = Vectors == 1 ? PixelBlock::most : PixelBlock::chunk;
  for (Index row = 0; row < block.count; row += chunk) {
    const Index count = smaller(block.count - row, chunk);
    multiply_pixels<integer_tile_rows(Vectors), Vectors>(loops, strip.image, block.offsets + row, count, strip.weights,
                                                         sums);
    for (Index i = 0; strip.ends_in_ones && i < count; ++i) {
      memcpy(input_sums + row + i, at<int32_t>(static_cast<void*>(sums + i * Vectors), 0) + strip.channels, 4);
    }
    sink.store(sink.output, sums, Vectors, block.first + row, count, strip.first_channel, strip.channels,
               input_sums ? input_sums + row : nullptr);
  }
}

INGOT_NOINLINE inline void multiply_block(const PlaneGeometry& geometry, const PaddedImage& image,
                                          const PanelFilters& filters, Index block_number, TileSink sink) {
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
    // Backwards, since all strips need what the filter of ones gives.
    for (Index column = (columns - 1) / width * width; column >= 0; column -= width) {
      const Index panel = group * ceil_div(columns, panel_width) + column / panel_width;
      const FilterStrip strip{
          image.data + group * inputs, filters.weights + panel * loops.panel_bytes() + column % panel_width * 4,
          group * channels + column, smaller(channels - column, width), has_zeros && column + width >= columns};
      multiply_strip<integer_tile_vectors>(loops, strip, block, sums, has_zeros ? input_sums : nullptr, sink);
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
    if (loops.outer_count == 3 && loops.inner_count == 3) {
      multiply_nine_taps(loops, inputs, block.offsets, block.count, weights, tap_stride, sums);
    } else if (block.count == 1) {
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
template <Index Depth, Index Channels, class Output>
INGOT_INLINE void multiply_row(QuantizedInput in, const PanelFilters& filters, const Output& output, void* scratch) {
  constexpr RunLoops loops{1, 0, 1, 0, ceil_div(Depth, 4)};
  constexpr Index most_vectors = 4;
  constexpr Index width = most_vectors * simd::lanes;
  simd::copy_flipped(static_cast<uint8_t*>(scratch), in.bytes, Depth, in.flip);

  simd::Ints sums[most_vectors];
  const auto multiply = [&](Index column, auto vectors) INGOT_INLINE_LAMBDA {
    constexpr Index offset = 0;
    const int8_t* panel = filters.weights + column / panel_width * loops.panel_bytes();
    multiply_tile<1, decltype(vectors)::value>(loops, loops.panel_bytes(), static_cast<const simd::InputByte*>(scratch),
                                               &offset, panel + column % panel_width * 4, sums);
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

constexpr bool reads_planes(const PanelFilters& filters) { return filters.runs == Runs::planes; }
constexpr bool reads_planes(const DepthwiseFilters&) { return false; }
constexpr Index groups_of(const PanelFilters& filters, const PlaneGeometry&) { return filters.groups; }
constexpr Index groups_of(const DepthwiseFilters&, const PlaneGeometry& geometry) { return geometry.channels; }

template <class Threads, class Filters>
INGOT_NOINLINE void convolve_int8(const Threads& threads, const PlaneGeometry& geometry, QuantizedInput in,
                                  const Filters& filters, TileSink sink, void* scratch) {
  if (geometry.pixels() == 0) return;
  const PaddedImage image = pad_image(geometry, in, reads_planes(filters), scratch);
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

template <class Threads, class Filters, class T, class Finish>
INGOT_INLINE void convolve_int8(const Threads& threads, const PlaneGeometry& geometry, QuantizedInput in,
                                const Filters& filters, T* out, const Finish& finish, void* scratch) {
  const IntegerOutput<T, Finish> output{out, geometry.output_stride, filters.tables, in.zero, finish};
  convolve_int8(threads, geometry, in, filters, TileSink::of(output), scratch);
}

} // namespace detail

/// `in` and `out` are [batch, height, width, channels]. The pixels of `out` are evenly spaced, and its channels
/// adjacent. `filters` are PanelFilters or DepthwiseFilters.
template <class Threads, class In, class Filters, class W, class Out, class Finish>
INGOT_NOINLINE void integer_conv(const Threads& threads, In in, int32_t zero, const Filters& filters, W window, Out out,
                                 const Finish& finish, void* scratch) {
  detail::convolve_int8(threads, detail::plane_geometry_of(in, window, out), {in.data, zero}, filters, out.data, finish,
                        scratch);
}

/// `in` is [rows, depth] and `out` [rows, columns].
template <class Threads, class In, class Out, class Finish>
INGOT_NOINLINE void integer_matmul(const Threads& threads, In in, int32_t zero, const PanelFilters& filters, Out out,
                                   const Finish& finish, void* scratch) {
  using Depth = ExtentOf<1, In>;
  using Channels = ExtentOf<1, Out>;
  if constexpr (detail::is_same<ExtentOf<0, In>, Fixed<1>> && is_fixed<Depth> && is_fixed<Channels> &&
                detail::is_same<decltype(stride<1>(in)), Fixed<1>>) {
    const detail::QuantizedInput input(in.data, zero);
    const detail::IntegerOutput<typename Out::Element, Finish> output{out.data, 0, filters.tables, input.zero, finish};
    detail::multiply_row<Depth::value, Channels::value>(input, filters, output, scratch);
  } else {
    detail::convolve_int8(threads, detail::plane_geometry_of(in, out), {in.data, zero}, filters, out.data, finish,
                          scratch);
  }
}

} // namespace INGOT_ABI
} // namespace ingot
