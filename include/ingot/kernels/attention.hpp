// Scaled dot-product attention, without the full matrix of scores.
//
// A block of queries lies across the lanes. Then keys and values are only ever broadcast, so they are read where they
// are, with any strides, and the softmax never has to combine the lanes of a vector. Many keys are taken in chunks, and
// the sums so far are rescaled whenever a chunk raises the peak.
#pragma once

#include <float.h>

#include "ingot/kernels/attention_layout.hpp"
#include "ingot/kernels/copy.hpp"
#include "ingot/kernels/matmul.hpp"
#include "ingot/kernels/softmax.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Stands in for the view that is added to the scores.
struct NoMask {};

/// Every query sees every key.
struct AllKeys {};
/// Query i sees the keys up to i + offset.
struct Causal {
  Index offset;
};

/// Which queries get zeros where the softmax would give NaN.
enum class ZeroFor {
  none,
  fully_masked, ///< Those whose scores are all -infinity.
  any_nan,
};

namespace detail {

template <class Keys> INGOT_INLINE Keys visible_keys(AllKeys, Keys keys, Index /*queries_end*/) { return keys; }
template <class Keys> INGOT_INLINE UpTo<bound_of<Keys>> visible_keys(Causal causal, Keys keys, Index queries_end) {
  return {larger(smaller(keys, queries_end + causal.offset), 0)};
}

/// The scores of one key for the queries from `query` on, less those that come too early to see it.
INGOT_INLINE simd::Vec hide_future(AllKeys, simd::Vec scores, Index /*query*/, Index /*key*/) { return scores; }
INGOT_INLINE simd::Vec hide_future(Causal causal, simd::Vec scores, Index query, Index key) {
  return select(simd::lane_numbers() < float(key - causal.offset - query), -INFINITY, scores);
}

/// The sum of weights times values, divided by the sum of the weights.
template <ZeroFor Zeros> INGOT_INLINE simd::Vec weighted_mean(simd::Vec sum, simd::Vec share, simd::Vec peak) {
  if constexpr (Zeros == ZeroFor::any_nan) return select(is_nan(share) || peak == -INFINITY, 0.0F, sum * share);
  if constexpr (Zeros == ZeroFor::fully_masked) return select(peak == -INFINITY, 0.0F, sum * share);
  return sum * share;
}

/// The matrices of one head, as cursors. Without a mask, `mask` is unused.
template <bool Masked, class Sizes, class Out, class Query, class Key, class Val, class Bias> struct Head {
  static constexpr bool masked = Masked;
  Sizes sizes; ///< [keys, depth, value depth]
  Out out;
  Query queries;
  Key keys;
  Val values;
  Bias mask;
};

template <class C> INGOT_INLINE auto flipped(C at) {
  const auto strides = dims(get<-1>(at.strides), get<-2>(at.strides));
  return Cursor<const float, RemoveConst<decltype(strides)>>{at.data, strides};
}

/// The softmax of a vector of queries, over the keys so far.
struct RunningSoftmax {
  simd::Vec peak = -INFINITY;
  /// What the weights are relative to: the peak, but finite even while every key has been hidden.
  simd::Vec base = -FLT_MAX;
  simd::Vec total = 0.0F;
  /// What the latest change of base did to the earlier weights.
  simd::Vec decay = 0.0F;

  INGOT_INLINE void rebase() {
    const simd::Vec raised = simd::at_least(peak, -FLT_MAX);
    decay = simd::exp_weight(base - raised);
    base = raised;
    total *= decay;
  }

  INGOT_INLINE simd::Vec weigh(simd::Vec score) {
    const simd::Vec weight = simd::exp_weight(score - base);
    total += weight;
    return weight;
  }
};

/// Calls body(start, count) for the chunks of the keys, at least once.
template <class Keys, class Body> INGOT_INLINE void for_each_chunk(Keys keys, Body body) {
  if constexpr (bound_of<Keys> <= attention_chunk) {
    body(Fixed<0>{}, keys);
  } else {
    Index start = 0;
    do {
      body(start, UpTo<attention_chunk>{smaller(keys - start, attention_chunk)});
      start += attention_chunk;
    } while (start < keys);
  }
}

/// The rows of a head lie too far apart for the processor to foresee them.
template <class C, class Columns> INGOT_INLINE void prefetch_row(C matrix, Index row, Columns columns) {
  if constexpr (is_fixed_at<typename C::ColumnStride, 1>) {
    for (Index column = 0; column < columns; column += panel_width) simd::prefetch_outer(matrix.element(row, column));
  }
}

/// Attends for `count` queries from `first` on, which fit into `Vectors` vectors.
template <ZeroFor Zeros, int Vectors, class H, class Visibility, class Count>
INGOT_NOINLINE void attend_block(const H& head, float scale, Visibility visibility, Index first, Count count,
                                 float* scratch) {
  using Width = Fixed<Vectors * simd::lanes>;
  using Block = Cursor<float, Dims<Width, Fixed<1>>>;
  constexpr Width width;
  const auto all_keys = visible_keys(visibility, get<0>(head.sizes), first + count);
  const auto depth = get<1>(head.sizes);
  const auto value_depth = get<2>(head.sizes);
  const Block queries{scratch, {}};
  const Block results{queries.element(depth, 0), {}};
  const Block scores{results.element(value_depth, 0), {}};

  constexpr bool mask_varies = H::masked && !is_fixed_at<typename decltype(head.mask)::RowStride, 0>;
  if (count < width) {
    const Index rows = depth + value_depth + (mask_varies ? smaller(all_keys, attention_chunk) : 0);
    memset(scratch, 0, size_t(rows * width) * sizeof(float));
  }
  map_vectors<Unchanged<float>>(depth, count, queries, flipped(head.queries.template moved<-2>(first)));

  RunningSoftmax softmax[Vectors];
  for_each_chunk(all_keys, [&](auto start, auto keys) INGOT_INLINE_LAMBDA {
    if constexpr (mask_varies) {
      map_vectors<Unchanged<float>>(keys, count, scores,
                                    flipped(head.mask.template moved<-2>(first).template moved<-1>(start)));
    }
    const auto to_score = [&](simd::Vec product, Index key, Index query, auto) INGOT_INLINE_LAMBDA {
      simd::Vec bias = 0.0F;
      if constexpr (H::masked)
        bias = mask_varies ? simd::load(scores.element(key, query)) : *head.mask.element(0, start + key);
      const simd::Vec score =
          hide_future(visibility, H::masked ? fma(product, scale, bias) : product * scale, first + query, start + key);
      simd::Vec& peak = softmax[query / simd::lanes].peak;
      peak = Peak::combine(peak, score);
      return score;
    };
    multiply(Serial{},
             view(head.keys.element(start, 0), dims(keys, depth),
                  dims(get<-2>(head.keys.strides), get<-1>(head.keys.strides))),
             view(queries.data, dims(depth, width)), NoBias{}, view(scores.data, dims(keys, width)), to_score);

    INGOT_UNROLL
    for (int vector = 0; vector < Vectors; ++vector) softmax[vector].rebase();
    for (Index key = 0; key < keys; ++key) {
      if (!is_fixed<decltype(start)> && all_keys > 3 * attention_chunk) {
        prefetch_row(head.values, start + key, value_depth);
        prefetch_row(head.keys, smaller(start + attention_chunk + key, all_keys - 1), depth);
      }
      INGOT_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        float* score = scores.element(key, vector * simd::lanes);
        simd::store(score, softmax[vector].weigh(simd::load(score)));
      }
    }

    const auto add_earlier = [&](simd::Vec sum, Index row, Index query, auto) INGOT_INLINE_LAMBDA {
      return start == 0 ? sum : fma(simd::load(results.element(row, query)), softmax[query / simd::lanes].decay, sum);
    };
    multiply(Serial{}, view(head.values.element(start, 0), dims(value_depth, keys), flipped(head.values).strides),
             view(scores.data, dims(keys, width)), NoBias{}, view(results.data, dims(value_depth, width)), add_earlier);
  });

  INGOT_UNROLL
  for (int vector = 0; vector < Vectors; ++vector) {
    const simd::Vec share = 1.0F / softmax[vector].total;
    for (Index row = 0; row < value_depth; ++row) {
      float* sum = results.element(row, vector * simd::lanes);
      simd::store(sum, weighted_mean<Zeros>(simd::load(sum), share, softmax[vector].peak));
    }
  }
  map_vectors<Unchanged<float>>(count, value_depth, head.out.template moved<-2>(first), flipped(results));
}

/// Attends for one query, as a decoder does. A block would leave most lanes empty, so here they run along the depth.
template <ZeroFor Zeros, class H, class Visibility>
INGOT_NOINLINE void attend_one(const H& head, float scale, Visibility visibility, Index query, float* scores) {
  const auto keys = visible_keys(visibility, get<0>(head.sizes), query + 1);
  const auto read = [](auto matrix, Index row, Index column, auto count) INGOT_INLINE_LAMBDA {
    return simd::load_strided(matrix.element(row, column), get<-1>(matrix.strides), count);
  };
  for (Index key = 0; key < keys; ++key) {
    simd::Vec sum = 0.0F;
    simd::for_each_vector(get<1>(head.sizes), [&](Index column, auto count) INGOT_INLINE_LAMBDA {
      // A depth of one is broadcast, and so fills every lane.
      const simd::Vec own = simd::keep_first(read(head.queries, query, column, count), count, 0.0F);
      sum = fma(own, simd::keep_first(read(head.keys, key, column, count), count, 0.0F), sum);
    });
    scores[key] = sum_lanes(sum) * scale;
    if constexpr (H::masked) scores[key] += *head.mask.element(query, key);
  }

  const auto row = dims(keys, Fixed<1>{});
  const Lines<0, RemoveConst<decltype(row)>, Fixed<1>> line{row, {}};
  const Cursor<float, FixedDims<1, 0>> start{scores, {}};
  const simd::Vec peak = peak_of(line, start);
  const simd::Vec share = store_weights(line, start, start, peak);

  const auto to_mean = [&](simd::Vec sum, auto...)
                           INGOT_INLINE_LAMBDA { return weighted_mean<Zeros>(sum, share, peak); };
  const auto value_depth = get<2>(head.sizes);
  if constexpr (is_fixed_at<typename decltype(head.values)::ColumnStride, 1> &&
                is_fixed_at<typename decltype(head.out)::ColumnStride, 1>) {
    multiply(Serial{}, view(scores, dims(1_c, keys)),
             view(head.values.data, dims(keys, value_depth), dims(get<-2>(head.values.strides), 1_c)), NoBias{},
             view(head.out.element(query, 0), dims(1_c, value_depth)), to_mean);
  } else {
    simd::for_each_vector(value_depth, [&](Index column, auto count) INGOT_INLINE_LAMBDA {
      simd::Vec sum = 0.0F;
      for (Index key = 0; key < keys; ++key) sum = fma(scores[key], read(head.values, key, column, count), sum);
      simd::store_strided(head.out.element(query, column), get<-1>(head.out.strides), to_mean(sum), count);
    });
  }
}

/// Block number `block` of a head's queries, in the narrowest form that holds it.
template <ZeroFor Zeros, int Vectors, class H, class Queries, class Visibility>
INGOT_INLINE void attend(const H& head, Queries queries, Index block, float scale, Visibility visibility,
                         float* scratch) {
  constexpr Index width = Vectors * simd::lanes;
  constexpr Index few = simd::lanes == 1 ? width - 1 : simd::lanes / 8 + 1;
  constexpr Index rest = is_fixed<Queries> ? bound_of<Queries> % width : smaller(bound_of<Queries>, width - 1);
  using Rest = Conditional<is_fixed<Queries>, Fixed<rest>, UpTo<width>>;
  const Index first = block * width;
  const Index count = smaller(queries - first, width);

  if constexpr (!is_fixed<Queries>) {
    if (count > few && count <= simd::lanes)
      return attend_block<Zeros, 1>(head, scale, visibility, first, Rest{count}, scratch);
    if (count > few) return attend_block<Zeros, Vectors>(head, scale, visibility, first, Rest{count}, scratch);
  } else {
    if constexpr (bound_of<Queries> >= width) {
      if (count == width) return attend_block<Zeros, Vectors>(head, scale, visibility, first, Fixed<width>{}, scratch);
    }
    if constexpr (rest > few) {
      return attend_block<Zeros, int(ceil_div(rest, simd::lanes))>(head, scale, visibility, first, Rest{}, scratch);
    }
  }
  if constexpr (!is_fixed<Queries> || (rest > 0 && rest <= few)) {
    for (Index query = first; query < first + count; ++query)
      attend_one<Zeros>(head, scale, visibility, query, scratch);
  }
}

/// The matrix at position number `index` of the leading axes of `shape`.
template <int Axis, class Shape, class C>
INGOT_INLINE C nth_matrix([[maybe_unused]] const Shape& shape, C at, [[maybe_unused]] Index index) {
  if constexpr (Axis < 0) {
    return at;
  } else {
    const Index size = larger(get<Axis>(shape), 1);
    return nth_matrix<Axis - 1>(shape, at.template moved<Axis>(index % size), index / size);
  }
}

} // namespace detail

/// out = softmax(scale * queries keys^T + mask) values
///
/// `out` is [..., queries, value depth]. The others broadcast to [..., queries, depth], [..., keys, depth],
/// [..., keys, value depth] and [..., queries, keys] as in `map`, which is how heads share keys. All strides are free.
/// Up to `Tasks` threads work at once, each in attention_scratch() floats of `scratch`.
template <ZeroFor Zeros, int Tasks, class Threads, class Out, class Query, class Key, class Val, class Mask = NoMask,
          class Visibility = AllKeys>
INGOT_NOINLINE void attention(const Threads& threads, float scale, float* scratch, Out out, Query queries, Key keys,
                              Val values, [[maybe_unused]] Mask mask = {}, Visibility visibility = {}) {
  using namespace detail;
  constexpr int rank = Out::rank;
  constexpr int vectors = simd::lanes == 1 ? 4 : 2;
  constexpr bool masked = !is_same<Mask, NoMask>;
  if (element_count(out) == 0) return;

  const auto sizes = dims(extent<-2>(keys), extent<-1>(keys), extent<-1>(out));
  const Index blocks = ceil_div(extent<-2>(out), vectors * simd::lanes);
  const Index items = batch_count<rank - 2>(out.shape) * blocks;
  const Index work = element_count(out) / extent<-1>(out) * get<0>(sizes) * (get<1>(sizes) + get<2>(sizes));
  const Index tasks =
      is_same<Threads, Serial> ? 1 : smaller(smaller(Tasks, items), larger(work / attention_task_work, 1));
  const Index task_floats = attention_scratch(extent<-2>(out), get<0>(sizes), get<1>(sizes), get<2>(sizes));

  parallel_for(threads, tasks, [&](Index task) {
    for (Index item = items * task / tasks; item < items * (task + 1) / tasks; ++item) {
      const auto matrix = [&](auto of) { return nth_matrix<rank - 3>(out.shape, cursor<rank>(of), item / blocks); };
      const auto bias = matrix(either<masked>(mask, keys));
      const Head<masked, RemoveConst<decltype(sizes)>, decltype(matrix(out)), decltype(matrix(queries)),
                 decltype(matrix(keys)), decltype(matrix(values)), RemoveConst<decltype(bias)>>
          head{sizes, matrix(out), matrix(queries), matrix(keys), matrix(values), bias};
      attend<Zeros, vectors>(head, extent<-2>(out), item % blocks, scale, visibility, scratch + task * task_floats);
    }
  });
}

} // namespace INGOT_ABI
} // namespace ingot
