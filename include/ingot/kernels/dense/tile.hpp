// The register tile under every dense kernel: sums for a few rows times a few vectors of columns.
//
// Weights are packed as [panels, depth, 16]: each panel holds 16 neighbouring columns, and the last is filled up with
// zeros. That one packing serves every vector width. A weight is a float, a narrower number that is widened in
// registers, or a pair of bfloat16 that are neighbours along the depth.
#ifndef INGOT_KERNELS_DENSE_TILE_HPP
#define INGOT_KERNELS_DENSE_TILE_HPP

#include "ingot/core/view.hpp"
#include "ingot/kernels/dense/tiling.hpp"
#include "ingot/simd/memory.hpp"
#include "ingot/simd/pairs.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Stands in for a [columns] view where a layer has no bias.
struct NoBias {};

namespace detail {

template <class V, int... Axis> INGOT_INLINE auto in_pairs(const V& halves, Indices<Axis...> /*leading axes*/) {
  return view(reinterpret_cast<const BFloat16Pair*>(halves.data),
              dims(extent<Axis>(halves)..., extent<-1>(halves) / 2_c));
}

} // namespace detail

/// A dense view of bfloat16 with an even last extent, as pairs. With such an input, and weights whose panels hold
/// pairs along the depth, `matmul` and `conv` multiply in bfloat16 and sum in float.
template <class V> INGOT_INLINE auto in_pairs(const V& halves) {
  static_assert(V::dense && detail::is_same<typename V::Element, BFloat16>, "pairs are made of dense bfloat16");
  return detail::in_pairs(halves, detail::IndicesBelow<V::rank - 1>{});
}

namespace detail {

template <class Count> INGOT_INLINE simd::Vec load_bias(NoBias, Index /*column*/, Count) { return simd::zero(); }
template <class Bias, class Count> INGOT_INLINE simd::Vec load_bias(const Bias& bias, Index column, Count count) {
  return simd::load(bias.data + column, count);
}

/// Calls body(vector, count) for each of a tile's vectors. Only the last can be partial, with `tail` lanes.
template <int Vectors, class Tail, class Body> INGOT_INLINE void for_tile_vectors(Tail tail, Body body) {
  constexpr int whole = is_same<Tail, simd::Whole> ? Vectors : Vectors - 1;
  INGOT_UNROLL
  for (int vector = 0; vector < whole; ++vector) body(vector, simd::Whole{});
  if constexpr (whole < Vectors) body(whole, tail);
}

/// Where a column starts in weights whose panels lie `panel_stride` apart.
INGOT_INLINE constexpr Index panel_offset(Index column, Index panel_stride) {
  return column / panel_width * panel_stride + column % panel_width;
}

/// Walks through the weights that will be needed next, so that they leave memory while the present ones are in use.
template <int CacheLines> struct Lookahead {
  static constexpr uintptr_t line_bytes = panel_width * sizeof(float);
  uintptr_t address;
  uintptr_t bytes_per_step;

  /// Paced so that `tiles` tiles of equal depth cover the `columns` packed columns that follow those at `weights`,
  /// with at most `CacheLines` cache lines to a step.
  template <class Weight>
  INGOT_INLINE static Lookahead past(const Weight* weights, Index depth, Index columns, Index tiles) {
    const Index weights_per_step =
        smaller(ceil_div(columns, larger(tiles, 1)), Index(CacheLines * line_bytes / sizeof(Weight)));
    return {reinterpret_cast<uintptr_t>(weights) + uintptr_t(depth * columns) * sizeof(Weight),
            uintptr_t(weights_per_step) * sizeof(Weight)};
  }

  INGOT_INLINE void step() {
    INGOT_UNROLL
    for (int line = 0; line < CacheLines; ++line) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the end of the weights
      simd::prefetch_outer(reinterpret_cast<const void*>(address + uintptr_t(line) * line_bytes));
    }
    if constexpr (CacheLines > 0) address += bytes_per_step;
  }
};

/// Whether an input of this type goes through tiles.
template <class T> inline constexpr bool is_summed_in_floats = is_same<T, float> || is_same<T, BFloat16Pair>;

/// What a weight of -0 is: a number, or a gap that adds nothing, whatever it meets.
enum class NegativeZero { number, gap };

template <int Rows, int Vectors> struct Tile {
  simd::Vec sums[Rows][Vectors];

  template <class Bias, class Tail> INGOT_INLINE void start(const Bias& bias, Index column, Tail tail) {
    if constexpr (Rows * Vectors > simd::registers / 2) simd::free_registers();
    for_tile_vectors<Vectors>(tail, [&](int vector, auto count) INGOT_INLINE_LAMBDA {
      const simd::Vec first = load_bias(bias, column + vector * simd::lanes, count);
      INGOT_UNROLL
      for (int row = 0; row < Rows; ++row) sums[row][vector] = first;
    });
  }

  INGOT_INLINE void clear() { start(NoBias{}, 0, simd::Whole{}); }

  /// One step along the depth: adds left(row) times the weights at `weights` to each row.
  template <NegativeZero Zeros = NegativeZero::number, class Left, class Weight, class Tail = simd::Whole>
  INGOT_INLINE void add_products(Left left, const Weight* weights, Index panel_stride, Tail tail = {}) {
    simd::Vec right[Vectors];
    for_tile_vectors<Vectors>(tail, [&](int vector, auto count) INGOT_INLINE_LAMBDA {
      right[vector] = simd::load(weights + panel_offset(vector * simd::lanes, panel_stride), count);
      // GCC would otherwise load the weights again for each row.
      if constexpr (Rows > 1 && Rows < 4 && simd::lanes > 1) right[vector] = simd::opaque(right[vector]);
    });
    INGOT_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const auto factor = left(row);
      INGOT_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        simd::Vec& sum = sums[row][vector];
        if constexpr (Zeros == NegativeZero::gap) {
          sum = simd::fma(select(is_negative_zero(right[vector]), 0.0F, factor), right[vector], sum);
        } else {
          sum = simd::fma(factor, right[vector], sum);
        }
      }
    }
  }

  /// Two steps along the depth, where left(row) is a pair too.
  template <NegativeZero Zeros = NegativeZero::number, class Left>
  INGOT_INLINE void add_products(Left left, const BFloat16Pair* weights, Index panel_stride, simd::Whole = {}) {
    static_assert(Zeros == NegativeZero::number, "pairs have no gaps");
    INGOT_UNROLL
    for (int pass = 0; pass < simd::pair_passes; ++pass) {
      simd::Pairs right[Vectors];
      INGOT_UNROLL
      for (int vector = 0; vector < Vectors; ++vector)
        right[vector] = simd::load_pairs(weights + panel_offset(vector * simd::lanes, panel_stride));
      INGOT_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const simd::Pairs factors = simd::broadcast_pair(left(row));
        INGOT_UNROLL
        for (int vector = 0; vector < Vectors; ++vector)
          sums[row][vector] = simd::add_pair_products(sums[row][vector], factors, right[vector], pass);
      }
    }
  }

  INGOT_INLINE void add(const Tile& other) {
    INGOT_UNROLL
    for (int row = 0; row < Rows; ++row) {
      INGOT_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) sums[row][vector] += other.sums[row][vector];
    }
  }

  /// Calls store(sum, row, column, count) for each vector, with one copy of `store` in the code for each.
  template <class Tail, class Store> INGOT_INLINE void finish(Tail tail, Store store) const {
    INGOT_UNROLL
    for (int row = 0; row < Rows; ++row) {
      for_tile_vectors<Vectors>(tail, [&](int vector, auto count) INGOT_INLINE_LAMBDA {
        store(sums[row][vector], row, vector * simd::lanes, count);
      });
    }
  }

  INGOT_INLINE void spill(simd::Vec (*to)[Vectors]) const {
    INGOT_UNROLL
    for (int row = 0; row < Rows; ++row) {
      INGOT_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) to[row][vector] = sums[row][vector];
    }
  }
};

/// Tile::finish for spilled sums: a little slower, in a fraction of the code.
template <int Vectors, class Tail, class Store>
INGOT_INLINE void finish_spilled(const simd::Vec (*sums)[Vectors], Index rows, Tail tail, Store store) {
  INGOT_NO_UNROLL
  for (Index row = 0; row < rows; ++row) {
    for_tile_vectors<Vectors>(tail, [&](int vector, auto count) INGOT_INLINE_LAMBDA {
      store(sums[row][vector], row, vector * simd::lanes, count);
    });
  }
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
