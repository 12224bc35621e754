// Pooling boxes of an image to a fixed size.
//
// All is dense, in floats or doubles: images [batch, height, width, channels], boxes [count, 4] as (x1, y1, x2, y2) in
// pixels, the image of each box [count], and the result [count, rows, columns, channels].
#ifndef INGOT_KERNELS_VISION_REGIONS_OF_INTEREST_HPP
#define INGOT_KERNELS_VISION_REGIONS_OF_INTEREST_HPP

#include "ingot/kernels/indexing/merge.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// Calls body(image, box, row, column, result) for each cell of each box.
template <class Threads, class Images, class Boxes, class Owners, class Out, class Body>
INGOT_INLINE Status for_each_cell(const Threads& threads, Images images, Boxes boxes, Owners owners, Out out,
                                  Body body) {
  constexpr typename Out::Element distant = 1 << 24;
  for (Index n = 0; n < extent<0>(out); ++n) {
    if (owners.data[n] < 0 || owners.data[n] >= extent<0>(images)) return Status::index_out_of_range;
    for (Index i = 4 * n; i < 4 * n + 4; ++i) {
      if (!(scalar::abs(boxes.data[i]) <= distant)) return Status::invalid_value;
    }
  }
  parallel_for(threads, extent<0>(out), [&](Index n) {
    for (Index row = 0; row < extent<1>(out); ++row) {
      for (Index column = 0; column < extent<2>(out); ++column) {
        body(images.data + Index(owners.data[n]) * stride<0>(images), boxes.data + 4 * n, row, column,
             out.data + n * stride<0>(out) + row * stride<1>(out) + column * stride<2>(out));
      }
    }
  });
  return Status::ok;
}

template <class T> INGOT_INLINE Index round_down(T x) { return Index(x) - (T(Index(x)) > x ? 1 : 0); }
template <class T> INGOT_INLINE Index round_upward(T x) { return -round_down(-x); }

/// Evenly spaced samples across one cell, along one axis.
template <class T> struct CellSamples {
  struct Sample {
    Index pixels[2];
    T weights[2];
  };

  T start;
  T size;
  Index count;
  Index extent;
  /// Samples outside [first, last) miss the image, so a huge box costs no more than one that covers it.
  Index first = 0;
  Index last;

  CellSamples(T low, T high, Index cells, Index cell, Index wanted, Index pixels)
      : start(low + T(cell) * ((high - low) / T(cells))), size((high - low) / T(cells)),
        count(wanted > 0 ? wanted : larger(round_upward(size), 0)), extent(pixels), last(count) {
    if (wanted == 0 && size > 1) {
      first = larger(round_down((-2 - start) / size * T(count)) - 2, 0);
      last = smaller(round_upward((T(extent + 1) - start) / size * T(count)) + 2, count);
    }
  }

  /// False for a sample that misses the image.
  INGOT_INLINE bool find(Index number, Sample& sample) const {
    const T at = start + (T(number) + T(0.5)) * size / T(count);
    if (at < -1 || at > T(extent)) return false;
    const T inside = scalar::min(scalar::max(at, T(0)), T(extent - 1));
    const T fraction = inside - T(Index(inside));
    sample = {{Index(inside), smaller(Index(inside) + 1, extent - 1)}, {1 - fraction, fraction}};
    return true;
  }
};

} // namespace detail

/// RoiAlign. Each cell takes `samples` squared bilinear samples, or about one a pixel if that is 0. Merge::add gives
/// their mean. Merge::max gives the largest of the samples' weighted pixels, as ONNX defines it.
template <Merge How, class Threads, class Images, class Boxes, class Owners, class Out>
INGOT_NOINLINE Status align_regions(const Threads& threads, Images images, Boxes boxes, Owners owners, Out out,
                                    Index samples) {
  using T = typename Out::Element;
  using Samples = detail::CellSamples<T>;
  const auto pool_cell = [&](const T* image, const T* box, Index row, Index column, T* to) {
    const Samples down(box[1], box[3], extent<1>(out), row, samples, extent<1>(images));
    const Samples across(box[0], box[2], extent<2>(out), column, samples, extent<2>(images));
    const int64_t total = int64_t(down.count) * across.count;
    const T share = How == Merge::add && total > 0 ? 1 / T(total) : 1;
    detail::fill_run(to, How == Merge::add ? T(0) : scalar::lowest<T>(), extent<3>(out));
    int64_t hits = 0;
    typename Samples::Sample y{};
    typename Samples::Sample x{};
    for (Index i = down.first; i < down.last; ++i) {
      if (!down.find(i, y)) continue;
      for (Index j = across.first; j < across.last; ++j) {
        if (!across.find(j, x)) continue;
        ++hits;
        detail::for_each_pack<T>(extent<3>(out), [&](Index c, auto pack) INGOT_INLINE_LAMBDA {
          auto result = pack.load(to + c);
          INGOT_UNROLL
          for (int corner = 0; corner < 4; ++corner) {
            const T* pixel =
                image + y.pixels[corner / 2] * stride<1>(images) + x.pixels[corner % 2] * stride<2>(images);
            result = detail::merged<How>(result, pack.load(pixel + c) *
                                                     (y.weights[corner / 2] * x.weights[corner % 2] * share));
          }
          pack.store(to + c, result);
        });
      }
    }
    // A sample that misses the image is zero.
    if (How == Merge::max && (hits < total || hits == 0)) {
      for (Index c = 0; c < extent<3>(out); ++c) to[c] = scalar::max(to[c], T(0));
    }
  };
  return detail::for_each_cell(threads, images, boxes, owners, out, pool_cell);
}

/// MaxRoiPool. The corners are rounded to pixels, which belong to the box. A cell outside the image is zero.
template <class Threads, class Images, class Boxes, class Owners, class Out>
INGOT_NOINLINE Status max_pool_regions(const Threads& threads, Images images, Boxes boxes, Owners owners, Out out) {
  using T = typename Out::Element;
  const auto nearest = [](T x) { return Index(x + (x < 0 ? T(-0.5) : T(0.5))); };
  const auto span = [&](T low, T high, Index cells, Index cell, Index pixels) {
    const T size = T(detail::larger(nearest(high) - nearest(low) + 1, 1)) / T(cells);
    return detail::Array<Index, 2>{{detail::larger(nearest(low) + detail::round_down(T(cell) * size), 0),
                                    detail::smaller(nearest(low) + detail::round_upward(T(cell + 1) * size), pixels)}};
  };
  const auto pool_cell = [&](const T* image, const T* box, Index row, Index column, T* to) {
    const auto down = span(box[1], box[3], extent<1>(out), row, extent<1>(images));
    const auto across = span(box[0], box[2], extent<2>(out), column, extent<2>(images));
    const bool empty = down[0] >= down[1] || across[0] >= across[1];
    detail::fill_run(to, empty ? T(0) : scalar::lowest<T>(), extent<3>(out));
    for (Index y = down[0]; y < down[1]; ++y) {
      for (Index x = across[0]; x < across[1]; ++x) {
        detail::merge_runs<Merge::max>(to, to, image + y * stride<1>(images) + x * stride<2>(images), extent<3>(out));
      }
    }
  };
  return detail::for_each_cell(threads, images, boxes, owners, out, pool_cell);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
