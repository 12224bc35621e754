// How an output matrix is cut into register tiles, and its tiles into tasks.
#ifndef INGOT_KERNELS_DENSE_TILING_HPP
#define INGOT_KERNELS_DENSE_TILING_HPP

#include "ingot/core/parallel_for.hpp"
#include "ingot/core/task_size.hpp"
#include "ingot/kernels/dense/panel.hpp"
#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {

namespace detail {

/// The product of the extents' bounds, which stops growing once it is too large to matter.
template <class... Extents> constexpr Index bounded_product() {
  constexpr Index limit = Index(1) << 30;
  Index product = 1;
  ((product = product != 0 && bound_of<Extents> > limit / product ? limit : product * bound_of<Extents>), ...);
  return product;
}

/// parallel_for, for items that add up to at most `Work` multiply-adds. Little work stays on the calling thread, and
/// neighbouring items, which share data, go to the same one.
template <Index Work, class Threads, class Body>
INGOT_INLINE void share_out([[maybe_unused]] const Threads& threads, Index items, Body body) {
  constexpr Index most_tasks = 32;
  if constexpr (is_same<Threads, Serial> || Work < least_shared_work) {
    INGOT_NO_UNROLL
    for (Index item = 0; item < items; ++item) body(item);
  } else {
    const Index tasks = smaller(items, smaller(Work / task_work, most_tasks));
    parallel_for(threads, tasks, [&](Index task) {
      for (Index item = items * task / tasks; item < items * (task + 1) / tasks; ++item) body(item);
    });
  }
}

struct TileShape {
  int rows;
  int vectors;
};

/// The tallest tile of this width whose sums and operands fit in registers. The default limit is for rows that
/// need an address register each.
constexpr int most_tile_rows(int vectors, int limit = 10) {
  // Scalar targets often have only 16 registers, and SSE2 needs a spare one for each product.
  const int spare = simd::has_scalar_factors ? 0 : simd::lanes == 4 ? 2 : 1;
  const int registers = simd::lanes == 1 ? 20 : simd::registers - spare;
  return int(smaller(larger((registers - vectors) / vectors, 1), simd::lanes == 1 ? 4 : limit));
}

/// The time of one step of a tile, in half cycles: its multiply-adds or else their latency, and its loads.
constexpr Index tile_cost(Index rows, Index vectors) {
  return rows == 0 || vectors == 0 ? 0 : 2 * larger(rows * vectors, 6) + rows + vectors;
}

/// The tile that covers a matrix in the least time. Its remainders cost code as well, so they must earn their place.
/// `fetch_cost` is what each vector of weights adds, if every tile has to fetch it from the second cache.
constexpr TileShape choose_tile(Index rows, Index columns, Index fetch_cost = 0) {
  rows = larger(smaller(rows, 2520), 1);
  const Index all_vectors = larger(ceil_div(smaller(columns, 3072), simd::lanes), 1);
  TileShape best{1, 1};
  Index best_cost = PTRDIFF_MAX;
  for (int vectors = 1; vectors <= smaller(all_vectors, rows <= 2 ? 8 : 4); ++vectors) {
    const Index width = vectors * simd::lanes;
    const bool keeps_to_panels = width % panel_width == 0 || panel_width % width == 0 || vectors == all_vectors;
    for (int height = 1; keeps_to_panels && height <= smaller(rows, most_tile_rows(vectors)); ++height) {
      const auto strip = [&](Index across) {
        return rows / height * tile_cost(height, across) + tile_cost(rows % height, across) +
               ceil_div(rows, height) * across * fetch_cost;
      };
      Index cost = all_vectors / vectors * strip(vectors) + strip(all_vectors % vectors);
      cost += cost / 100 * ((rows % height != 0 ? 1 : 0) + (all_vectors % vectors != 0 ? 1 : 0));
      if (cost <= best_cost) {
        best = {height, vectors};
        best_cost = cost;
      }
    }
  }
  return best;
}

/// The same for a given width.
constexpr int choose_tile_rows(Index rows, int vectors, int limit) {
  rows = larger(smaller(rows, 1 << 20), 1);
  int best = 1;
  Index best_cost = PTRDIFF_MAX;
  for (int height = 1; height <= smaller(rows, most_tile_rows(vectors, limit)); ++height) {
    Index cost = rows / height * tile_cost(height, vectors) + tile_cost(rows % height, vectors);
    if (rows % height != 0) cost += cost / 32;
    if (cost <= best_cost) {
      best = height;
      best_cost = cost;
    }
  }
  return best;
}

/// Calls body(column, Fixed<vectors>, tail) for the tiles across block number `block` of `Vectors` vectors. `tail` is
/// the number of lanes in a tile's last vector.
template <int Vectors, class Columns, class Body>
INGOT_INLINE void for_column_block(Columns columns, Index block, Body body) {
  constexpr Index width = Vectors * simd::lanes;
  const Index column = block * width;
  if constexpr (bound_of<Columns> >= width) {
    if ((is_fixed<Columns> && bound_of<Columns> % width == 0) || column + width <= columns) {
      return body(column, Fixed<Vectors>{}, simd::Whole{});
    }
  }
  if constexpr (!is_fixed<Columns>) {
    for (Index at = column; at < columns; at += simd::lanes) body(at, Fixed<1>{}, smaller(columns - at, simd::lanes));
  } else if constexpr (constexpr Index rest = Columns::value % width; rest != 0) {
    body(Columns::value - rest, Fixed<ceil_div(rest, simd::lanes)>{}, Fixed<(rest - 1) % simd::lanes + 1>{});
  }
}

/// Calls body(row, Fixed<height>) for the tiles down [first, end), where `first` is a multiple of Height, and so is
/// `end` unless it equals `Rows`.
template <int Height, class Rows, class Body> INGOT_INLINE void for_row_tiles(Index first, Index end, Body body) {
  Index row = first;
  INGOT_NO_UNROLL
  for (; row + Height <= end; row += Height) body(row, Fixed<Height>{});
  if constexpr (is_fixed<Rows>) {
    if constexpr (Rows::value % Height != 0) {
      if (row < end) body(row, Fixed<Rows::value % Height>{});
    }
  } else {
    if constexpr (Height > 4) {
      INGOT_NO_UNROLL
      for (; row + 4 <= end; row += 4) body(row, Fixed<4>{});
    }
    if constexpr (Height > 2) {
      INGOT_NO_UNROLL
      for (; row + 2 <= end; row += 2) body(row, Fixed<2>{});
    }
    if constexpr (Height > 1) {
      if (row < end) body(row, Fixed<1>{});
    }
  }
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
