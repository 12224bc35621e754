// The register tiles of the integer convolutions. Nothing here depends on a layer, so a model shares a few of each.
#pragma once

#include "ingot/kernels/integer/padded_image.hpp"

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

/// Sums for the pixels that start at `offsets` in `image`.
template <int Rows, int Vectors>
INGOT_INLINE void multiply_tile(const RunLoops& loops, Index panel_bytes, const simd::InputByte* image,
                                const Index* offsets, const int8_t* weights, simd::Ints* results) {
  const simd::InputByte* inputs[Rows];
  simd::Ints sums[Rows][Vectors];
  INGOT_UNROLL
  for (int row = 0; row < Rows; ++row) {
    inputs[row] = image + offsets[row];
    INGOT_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[row][v] = simd::Ints(0);
  }

  Index at = 0;
  Index run_end = 4 * loops.quads;
  Index inner = 0;
  // One flat loop: around nested ones, compilers copy the sums between registers.
  INGOT_NO_UNROLL
  for (const int8_t* end = weights + panel_bytes; weights != end; weights += 4 * panel_width) {
    simd::WeightQuads quads[Vectors];
    INGOT_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Index column = v * simd::lanes;
      quads[v] = simd::WeightQuads(weights + column / panel_width * panel_bytes + column % panel_width * 4);
    }
    INGOT_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const simd::InputQuad x(inputs[row] + at);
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
  for (int row = 0; row < Rows; ++row) {
    INGOT_UNROLL
    for (int v = 0; v < Vectors; ++v) results[row * Vectors + v] = sums[row][v];
  }
}

/// `results` is [count, Vectors]. It and `offsets` have room for whole tiles.
template <int Rows, int Vectors>
INGOT_NOINLINE void multiply_pixels(const RunLoops& run_loops, const simd::InputByte* image, const Index* offsets,
                                    Index count, const int8_t* weights, simd::Ints* results) {
  constexpr int fewer = Rows > 4 ? 4 : Rows > 1 ? 1 : 0;
  const RunLoops loops = run_loops;
  const Index panel_bytes = loops.panel_bytes();
  for (; count > fewer; count -= Rows, offsets += Rows, results += Index{Rows} * Vectors) {
    multiply_tile<Rows, Vectors>(loops, panel_bytes, image, offsets, weights, results);
  }
  if constexpr (fewer > 0) {
    if (count > 0) multiply_pixels<fewer, Vectors>(run_loops, image, offsets, count, weights, results);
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

template <class Products>
INGOT_INLINE void multiply_nine_taps(const RunLoops& loops, const simd::InputByte* image, const Index* offsets,
                                     Index count, const simd::Ints (&weights)[9], simd::Ints* results) {
  constexpr int together = simd::lanes > 1 ? 4 : 1;
  simd::Ints factors[9];
  INGOT_UNROLL
  for (int tap = 0; tap < 9; ++tap) factors[tap] = Products::prepare(weights[tap]);
  const Index row_step = loops.outer_step;
  const Index tap_step = loops.inner_step;
  for (Index first = 0; first < count; first += together) {
    const simd::InputByte* windows[together];
    simd::Ints sums[together];
    INGOT_UNROLL
    for (int i = 0; i < together; ++i) {
      windows[i] = image + offsets[first + i];
      sums[i] = simd::Ints(0);
    }
    INGOT_UNROLL
    for (int tap = 0; tap < 9; ++tap) {
      INGOT_UNROLL
      for (int i = 0; i < together; ++i) {
        sums[i] = Products::add(sums[i], windows[i] + (tap / 3 * row_step + tap % 3 * tap_step), factors[tap]);
      }
    }
    INGOT_UNROLL
    for (int i = 0; i < together; ++i) results[first + i] = Products::finish(sums[i]);
  }
}

/// As multiply_channels, for `count` pixels and 3 x 3 taps, whose weights stay in registers.
INGOT_NOINLINE inline void multiply_nine_taps(const RunLoops& loops, const simd::InputByte* image, const Index* offsets,
                                              Index count, const int16_t* weights, Index tap_stride,
                                              simd::Ints* results) {
  simd::Ints factors[9];
  bool are_narrow = true;
  INGOT_UNROLL
  for (int tap = 0; tap < 9; ++tap) {
    factors[tap] = simd::widen(weights + tap * tap_stride);
    are_narrow = are_narrow && simd::NarrowProducts::takes(factors[tap]);
  }
  if (are_narrow) return multiply_nine_taps<simd::NarrowProducts>(loops, image, offsets, count, factors, results);
  multiply_nine_taps<simd::WideProducts>(loops, image, offsets, count, factors, results);
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot
