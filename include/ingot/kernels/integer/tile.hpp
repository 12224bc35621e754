// The register tiles of the integer convolutions. Nothing here depends on a layer, so a model shares a few of each.
#ifndef INGOT_KERNELS_INTEGER_TILE_HPP
#define INGOT_KERNELS_INTEGER_TILE_HPP

#include "ingot/kernels/integer/outliers.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

inline constexpr int integer_tile_vectors = simd::lanes > 1 && simd::registers >= 32 ? 4 : 2;

constexpr int integer_tile_rows(int vectors) {
  if (simd::lanes == 1) return simd::dot_tile_rows;
  if (simd::registers >= 32) return vectors < 4 ? 8 : simd::dot_tile_rows;
  return vectors == 1 ? 8 : simd::dot_tile_rows;
}

/// Most layers have one group, and a division takes as long as a small layer's sums.
INGOT_INLINE constexpr Index per_group(Index channels, Index groups) {
  return groups > 1 ? channels / groups : channels;
}

/// Where the runs of a filter find their inputs, from the window's first.
struct RunLoops {
  Index outer_count, outer_step;
  Index inner_count, inner_step;
  Index quads;

  constexpr Index panel_bytes() const { return outer_count * inner_count * quads * 4 * panel_width; }
  /// From the first input of a window to just beyond its last.
  constexpr Index span() const { return (outer_count - 1) * outer_step + (inner_count - 1) * inner_step + 4 * quads; }
};

INGOT_INLINE RunLoops run_loops(const PlaneGeometry& geometry, const PaddedImage& image, Runs runs, Index groups) {
  const Index row_step = geometry.y.dilation * image.row_stride;
  if (runs == Runs::planes) {
    return {geometry.channels, image.plane_stride, geometry.y.taps, row_step, ceil_div(geometry.x.taps, 4)};
  }
  if (runs == Runs::rows) return {1, 0, geometry.y.taps, row_step, ceil_div(geometry.x.taps * geometry.channels, 4)};
  return {geometry.y.taps, row_step, geometry.x.taps, geometry.x.dilation * image.pixel_stride,
          ceil_div(per_group(geometry.channels, groups), 4)};
}

/// The first input of one group in a padded image, and the outliers of that image.
struct TileInputs {
  const simd::InputByte* image;
  const Outliers* outliers;
};

/// Where a vector of filters starts among the panels.
INGOT_INLINE Index vector_offset(Index vector, Index panel_bytes) {
  const Index column = vector * simd::lanes;
  return column / panel_width * panel_bytes + column % panel_width * 4;
}

template <class Input, class Weights, int Rows, int Vectors>
INGOT_INLINE void add_products(const RunLoops& loops, Index panel_bytes, const simd::InputByte* image,
                               const Index* offsets, const int8_t* weights, Index ahead,
                               simd::Ints (&sums)[Rows][Vectors]) {
  const simd::InputByte* inputs[Rows];
  INGOT_UNROLL
  for (int row = 0; row < Rows; ++row) inputs[row] = image + offsets[row];

  Index at = 0;
  Index run_end = 4 * loops.quads;
  Index inner = 0;
  // One flat loop: around nested ones, compilers copy the sums between registers.
  INGOT_NO_UNROLL
  for (const int8_t* end = weights + panel_bytes; weights != end; weights += 4 * panel_width) {
    Weights quads[Vectors];
    INGOT_UNROLL
    for (int v = 0; v < Vectors; ++v) quads[v] = Weights(weights + vector_offset(v, panel_bytes));
    if constexpr (Vectors > 1 && Rows > 1) simd::prefetch_beyond(weights, ahead);
    INGOT_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const Input x(inputs[row] + at);
      INGOT_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[row][v] = simd::add_dot(sums[row][v], x, quads[v]);
    }
    at += 4;
    if (at == run_end) {
      run_end += loops.inner_step;
      if (++inner == loops.inner_count) {
        inner = 0;
        run_end += loops.outer_step - loops.inner_count * loops.inner_step;
      }
      at = run_end - 4 * loops.quads;
    }
  }
  INGOT_UNROLL
  for (int i = 0; i < Rows * Vectors; ++i) simd::settle(sums[i / Vectors][i % Vectors]);
}

#if defined(INGOT_SIMD_HAS_SATURATING_DOT)
/// What the outliers add to the sums of `rows` pixels. `results` is [rows, Vectors].
template <int Vectors>
INGOT_NOINLINE void multiply_outliers(const RunLoops& loops, TileInputs inputs, const Index* offsets, Index rows,
                                      const int8_t* weights, simd::Ints* results) {
  const Index panel_bytes = loops.panel_bytes();
  const Index run_bytes = 4 * loops.quads;
  for (Index row = 0; row < rows; ++row) {
    simd::Ints sums[Vectors];
    INGOT_UNROLL
    for (simd::Ints& sum : sums) sum = simd::Ints(0);
    const int8_t* run = weights;
    for (Index outer = 0; outer < loops.outer_count; ++outer) {
      Index start = inputs.image - inputs.outliers->image + offsets[row] + outer * loops.outer_step;
      for (Index inner = 0; inner < loops.inner_count; ++inner, start += loops.inner_step) {
        for (const Outlier* quad = inputs.outliers->from(start); quad->offset < start + run_bytes; ++quad) {
          if (quad->offset < start) continue;
          const simd::InputQuad x(quad->even, quad->odd);
          const int8_t* own = run + (quad->offset - start) * panel_width;
          INGOT_UNROLL
          for (int v = 0; v < Vectors; ++v)
            sums[v] = simd::add_dot(sums[v], x, simd::WeightQuads(own + vector_offset(v, panel_bytes)));
        }
        run += run_bytes * panel_width;
      }
    }
    INGOT_UNROLL
    for (int v = 0; v < Vectors; ++v) results[row * Vectors + v] = sums[v];
  }
}
#endif

/// Adds to `sums` those for the pixels that start at `offsets`, which ascend. A wide tile prefetches the weights that
/// lie `ahead`.
template <int Rows, int Vectors>
INGOT_INLINE void accumulate_tile(const RunLoops& loops, Index panel_bytes, TileInputs inputs, const Index* offsets,
                                  const int8_t* weights, Index ahead, simd::Ints (&sums)[Rows][Vectors]) {
#if defined(INGOT_SIMD_HAS_SATURATING_DOT)
  if (inputs.outliers->image != nullptr) {
    const Index group = inputs.image - inputs.outliers->image;
    if (inputs.outliers->from(group + offsets[0])->offset < group + offsets[Rows - 1] + loops.span()) {
      simd::Ints more[Rows * Vectors];
      multiply_outliers<Vectors>(loops, inputs, offsets, Rows, weights, more);
      INGOT_UNROLL
      for (int i = 0; i < Rows * Vectors; ++i)
        sums[i / Vectors][i % Vectors] = sums[i / Vectors][i % Vectors] + more[i];
    }
    return add_products<simd::ByteQuad, simd::ByteQuads>(loops, panel_bytes, inputs.image, offsets, weights, ahead,
                                                         sums);
  }
#endif
  add_products<simd::InputQuad, simd::WeightQuads>(loops, panel_bytes, inputs.image, offsets, weights, ahead, sums);
}

/// How far ahead the tile of this number prefetches: the tiles of a strip take the panels of the next in turn.
template <int Vectors> constexpr Index prefetch_distance(Index tile, Index panel_bytes) {
  constexpr Index panels = ceil_div(Vectors * simd::lanes, panel_width);
  return (panels + Index(size_t(tile) % panels)) * panel_bytes;
}

/// `results` is [Rows, Vectors].
template <int Rows, int Vectors>
INGOT_INLINE void multiply_tile(const RunLoops& loops, Index panel_bytes, TileInputs inputs, const Index* offsets,
                                const int8_t* weights, simd::Ints* results, Index ahead = 0) {
  simd::Ints sums[Rows][Vectors];
  INGOT_UNROLL
  for (int i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = simd::Ints(0);
  accumulate_tile(loops, panel_bytes, inputs, offsets, weights, ahead, sums);
  INGOT_UNROLL
  for (int i = 0; i < Rows * Vectors; ++i) results[i] = sums[i / Vectors][i % Vectors];
}

/// `results` is [count, Vectors]. It and `offsets` have room for whole tiles.
template <int Rows, int Vectors>
INGOT_NOINLINE void multiply_pixels(const RunLoops& run_loops, TileInputs inputs, const Index* offsets, Index count,
                                    const int8_t* weights, simd::Ints* results) {
  constexpr int fewer = Rows > 4 ? 4 : Rows > 1 ? 1 : 0;
  const RunLoops loops = run_loops;
  const Index panel_bytes = loops.panel_bytes();
  for (; count > fewer; count -= Rows, offsets += Rows, results += Index{Rows} * Vectors) {
    multiply_tile<Rows, Vectors>(loops, panel_bytes, inputs, offsets, weights, results,
                                 prefetch_distance<Vectors>(count / Rows, panel_bytes));
  }
  if constexpr (fewer > 0) {
    if (count > 0) multiply_pixels<fewer, Vectors>(run_loops, inputs, offsets, count, weights, results);
  }
}

/// One vector of channels of a depthwise convolution. The weights of neighbouring taps lie `tap_stride` apart.
template <int Rows>
INGOT_INLINE void multiply_channels(const RunLoops& loops, const simd::InputByte* image, const Index* offsets,
                                    const int16_t* weights, Index tap_stride, simd::Ints* results) {
  const simd::InputByte* inputs[Rows];
  simd::Ints sums[Rows];
  INGOT_UNROLL
  for (int row = 0; row < Rows; ++row) {
    inputs[row] = image + offsets[row];
    sums[row] = simd::Ints(0);
  }
  Index at = 0;
  Index inner = 0;
  INGOT_NO_UNROLL
  for (Index tap = 0; tap < loops.outer_count * loops.inner_count; ++tap) {
    const simd::Ints factors = simd::widen(weights + tap * tap_stride);
    INGOT_UNROLL
    for (int row = 0; row < Rows; ++row)
      sums[row] = simd::add_product(sums[row], simd::widen(inputs[row] + at), factors);
    at += loops.inner_step;
    if (++inner == loops.inner_count) {
      inner = 0;
      at += loops.outer_step - loops.inner_count * loops.inner_step;
    }
  }
  INGOT_UNROLL
  for (int row = 0; row < Rows; ++row) results[row] = sums[row];
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
