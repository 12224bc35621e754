// Scaled dot-product attention, without the full matrix of scores.
//
// A block of queries lies across the lanes. Then keys and values are only ever broadcast, so they are read where they
// are, with any strides, and the softmax never has to combine the lanes of a vector. Many keys are taken in chunks, and
// the sums so far are rescaled whenever a chunk raises the peak. A query whose result is not finite is done again by
// itself, in the order of the formula.
#pragma once

#include <float.h>

#include "ingot/kernels/dense/attention_layout.hpp"
#include "ingot/kernels/dense/attention_masks.hpp"
#include "ingot/kernels/indexing/copy.hpp"
#include "ingot/kernels/matmul.hpp"
#include "ingot/kernels/softmax.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Which queries get weights of zero where the softmax would give NaN.
enum class ZeroFor {
  none,
  fully_masked, ///< Those whose scores are all -infinity, or from which the masks hide every key.
  any_nan,
};

namespace detail {

/// The matrices of one head, as cursors. A mask may be NoMask.
template <class Sizes, class Out, class Query, class Key, class Val, class Bias, class Cover> struct Head {
  Sizes sizes; ///< [keys, depth, value depth]
  Out out;
  Query queries;
  Key keys;
  Val values;
  Bias bias;
  Cover cover;
  bool skips_hidden = false;

  INGOT_INLINE auto key_count() const { return get<0>(sizes); }
};

template <class... Parts> INGOT_INLINE Head<Parts...> head_of(Parts... parts) { return {parts...}; }

/// Whether a mask differs from query to query.
template <class Mask> inline constexpr bool varies = !is_fixed_at<typename Mask::RowStride, 0>;
template <> inline constexpr bool varies<NoMask> = false;

/// An element of a mask in every lane.
INGOT_INLINE NoMask mask_at(NoMask, Index /*query*/, Index /*key*/) { return {}; }
template <class Mask> INGOT_INLINE simd::Vec mask_at(Mask mask, Index query, Index key) {
  return *mask.element(query, key);
}

template <class Bias, class Cover>
INGOT_INLINE simd::Vec masked_score(simd::Vec product, float scale, [[maybe_unused]] Bias bias,
                                    [[maybe_unused]] Cover cover) {
  if constexpr (!is_same<Cover, NoMask>) {
    const simd::Vec score = select(cover == 0.0F, product * scale, cover);
    if constexpr (is_same<Bias, NoMask>) {
      return score;
    } else {
      return score + bias;
    }
  } else if constexpr (is_same<Bias, NoMask>) {
    return product * scale;
  } else {
    return fma(product, scale, bias);
  }
}

/// The softmax of a vector of queries, over the keys so far.
struct RunningSoftmax {
  /// It is finite even while every key has been hidden, so that those get no weight.
  simd::Vec peak = -FLT_MAX;
  /// The peak that the weights are relative to.
  simd::Vec base = -FLT_MAX;
  simd::Vec total = 0.0F;
  /// What the latest change of base did to the earlier weights.
  simd::Vec decay = 0.0F;

  INGOT_INLINE void rebase() {
    decay = simd::exp_weight(base - peak);
    base = peak;
    total *= decay;
  }

  INGOT_INLINE simd::Vec weigh(simd::Vec score) {
    const simd::Vec weight = simd::exp_weight(score - base);
    total += weight;
    return weight;
  }
};

INGOT_INLINE simd::Mask is_not_finite(simd::Vec x) { return is_nan(x) || abs(x) == simd::infinity(); }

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

/// Attends for one query, as a decoder does. A block would leave most lanes empty, so here they run along the depth.
template <ZeroFor Zeros, class H, class Visibility>
INGOT_NOINLINE void attend_one(const H& head, float scale, Visibility visibility, Index query, float* scores) {
  const auto range = keys_to_visit(visibility, head, query, 1);
  const auto keys = range.count;
  const auto read = [](auto matrix, Index row, Index column, auto count) INGOT_INLINE_LAMBDA {
    return simd::load_strided(matrix.element(row, column), get<-1>(matrix.strides), count);
  };
  const auto to_score = [&](float product, Index key) INGOT_INLINE_LAMBDA {
    const simd::Vec score =
        masked_score(product, scale, mask_at(head.bias, query, key), mask_at(head.cover, query, key));
    return simd::first(hide_outside(visibility, score, query, key));
  };
  for (Index key = 0; key < keys; ++key) {
    simd::Vec sum = 0.0F;
    simd::for_each_vector(get<1>(head.sizes), [&](Index column, auto count) INGOT_INLINE_LAMBDA {
      // A depth of one is broadcast, and so fills every lane.
      const simd::Vec own = simd::keep_first(read(head.queries, query, column, count), count, 0.0F);
      sum = fma(own, simd::keep_first(read(head.keys, range.begin + key, column, count), count, 0.0F), sum);
    });
    scores[key] = to_score(sum_lanes(sum), range.begin + key);
  }

  const auto row = dims(keys, Fixed<1>{});
  const Slices<0, RemoveConst<decltype(row)>, Fixed<1>> slice{row, {}};
  const Cursor<float, FixedDims<1, 0>> start{scores, {}};
  const simd::Vec share = store_weights(slice, start, start, simd::at_least(peak_of(slice, start), -FLT_MAX));

  // The peak's weight is 1, so the share is at most that, unless it is NaN or no key has any weight.
  const bool is_undefined = any(is_nan(share));
  bool gets_zeros = Zeros != ZeroFor::none && (is_undefined || any(share > 2.0F));
  for (Index key = 0; Zeros == ZeroFor::fully_masked && is_undefined && gets_zeros && key < keys; ++key)
    gets_zeros = to_score(0.0F, range.begin + key) == scalar::lowest<float>();
  slice.visit([&](auto x) INGOT_INLINE_LAMBDA { x.store(gets_zeros ? simd::zero() : x.load() * share); }, start);

  const auto value_depth = get<2>(head.sizes);
  const auto values = head.values.template moved<-2>(range.begin);
  if constexpr (is_fixed_at<typename decltype(head.values)::ColumnStride, 1> &&
                is_fixed_at<typename decltype(head.out)::ColumnStride, 1>) {
    multiply(Serial{}, view(scores, dims(1_c, keys)),
             view(values.data, dims(keys, value_depth), dims(get<-2>(values.strides), 1_c)), NoBias{},
             view(head.out.element(query, 0), dims(1_c, value_depth)), NoEpilogue{});
  } else {
    simd::for_each_vector(value_depth, [&](Index column, auto count) INGOT_INLINE_LAMBDA {
      simd::Vec sum = 0.0F;
      for (Index key = 0; key < keys; ++key) sum = fma(scores[key], read(values, key, column, count), sum);
      simd::store_strided(head.out.element(query, column), get<-1>(head.out.strides), sum, count);
    });
  }
}

/// Attends for `count` queries from `first` on, which fit into `Vectors` vectors.
template <ZeroFor Zeros, int Vectors, class H, class Visibility, class Count>
INGOT_NOINLINE void attend_block(const H& head, float scale, Visibility visibility, Index first, Count count,
                                 float* scratch) {
  using Width = Fixed<Vectors * simd::lanes>;
  using Block = Cursor<float, Dims<Width, Fixed<1>>>;
  constexpr Width width;
  constexpr Index varying_masks = Index(varies<decltype(H::bias)>) + Index(varies<decltype(H::cover)>);
  const auto range = keys_to_visit(visibility, head, first, count);
  const auto depth = get<1>(head.sizes);
  const auto value_depth = get<2>(head.sizes);
  const Index chunk = smaller(range.count, attention_chunk);
  const Block queries{scratch, {}};
  const Block results{queries.element(depth, 0), {}};
  // A mask that varies waits, transposed, in the place of the scores, and a second one behind them.
  const Block scores{results.element(value_depth, 0), {}};
  const Block covers{scores.element(varying_masks == 2 ? chunk : 0, 0), {}};

  if (count < width) memset(scratch, 0, size_t((depth + value_depth + varying_masks * chunk) * width) * sizeof(float));
  map_vectors<Unchanged<float>>(depth, count, queries, flipped(head.queries.template moved<-2>(first)));

  RunningSoftmax softmax[Vectors];
  for_each_chunk(range.count, [&](auto done, auto keys) INGOT_INLINE_LAMBDA {
    const Index start = range.begin + done;
    // Gives a function that reads the mask for a key of this chunk and a vector of queries.
    const auto fetch = [&](auto mask, [[maybe_unused]] Block place) INGOT_INLINE_LAMBDA {
      if constexpr (varies<decltype(mask)>) {
        map_vectors<Unchanged<float>>(keys, count, place,
                                      flipped(mask.template moved<-2>(first).template moved<-1>(start)));
        return [=](Index key, Index query) INGOT_INLINE_LAMBDA { return simd::load(place.element(key, query)); };
      } else {
        return [=](Index key, Index /*query*/) INGOT_INLINE_LAMBDA { return mask_at(mask, 0, start + key); };
      }
    };
    const auto bias = fetch(head.bias, scores);
    const auto cover = fetch(head.cover, covers);
    const auto to_score = [&](simd::Vec product, Index key, Index query, auto) INGOT_INLINE_LAMBDA {
      const simd::Vec score = hide_outside(
          visibility, masked_score(product, scale, bias(key, query), cover(key, query)), first + query, start + key);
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
      if (!is_fixed<decltype(done)> && range.count > 3 * attention_chunk) {
        prefetch_row(head.values, start + key, value_depth);
        prefetch_row(head.keys, smaller(start + attention_chunk + key, range.begin + range.count - 1), depth);
      }
      INGOT_UNROLL
      for (int vector = 0; vector < Vectors; ++vector) {
        float* score = scores.element(key, vector * simd::lanes);
        simd::store(score, softmax[vector].weigh(simd::load(score)));
      }
    }

    const auto add_earlier = [&](simd::Vec sum, Index row, Index query, auto) INGOT_INLINE_LAMBDA {
      return done == 0 ? sum : fma(simd::load(results.element(row, query)), softmax[query / simd::lanes].decay, sum);
    };
    multiply(Serial{}, view(head.values.element(start, 0), dims(value_depth, keys), flipped(head.values).strides),
             view(scores.data, dims(keys, width)), NoBias{}, view(results.data, dims(value_depth, width)), add_earlier);
  });

  float checksums[Width::value];
  bool all_finite = true;
  INGOT_UNROLL
  for (int vector = 0; vector < Vectors; ++vector) {
    // A total below 1 is zero, and so are the sums then.
    const simd::Vec total = softmax[vector].total;
    const simd::Vec share = 1.0F / (Zeros == ZeroFor::none ? total : simd::at_least(total, 0.5F));
    simd::Vec checksum = 0.0F;
    for (Index row = 0; row < value_depth; ++row) {
      float* sum = results.element(row, vector * simd::lanes);
      const simd::Vec mean = simd::load(sum) * share;
      simd::store(sum, mean);
      checksum += mean;
    }
    simd::store(checksums + vector * simd::lanes, checksum);
    all_finite = all_finite && !any(is_not_finite(checksum));
  }
  map_vectors<Unchanged<float>>(count, value_depth, head.out.template moved<-2>(first), flipped(results));

  // The sums can overflow where their means do not, and a NaN may have to give way to zeros.
  for (Index query = 0; !all_finite && query < count; ++query) {
    if (any(is_not_finite(checksums[query]))) attend_one<Zeros>(head, scale, visibility, first + query, scratch);
  }
}

/// Block number `block` of a head's queries, in the narrowest tile that holds it.
template <ZeroFor Zeros, int Vectors, class H, class Queries, class Visibility>
INGOT_INLINE void attend(const H& head, Queries queries, Index block, float scale, Visibility visibility,
                         float* scratch) {
  constexpr Index width = Vectors * simd::lanes;
  constexpr Index few = simd::lanes == 1 ? width - 1 : simd::lanes / 8 + 1;
  const Index first = block * width;
  const Index count = smaller(queries - first, width);
  const auto attend_singly = [&](Index from) INGOT_INLINE_LAMBDA {
    for (Index query = from; query < first + count; ++query) attend_one<Zeros>(head, scale, visibility, query, scratch);
  };

  if constexpr (!is_fixed<Queries>) {
    const UpTo<width> rest{count};
    if (count <= few) return attend_singly(first);
    if (count <= simd::lanes) return attend_block<Zeros, 1>(head, scale, visibility, first, rest, scratch);
    attend_block<Zeros, Vectors>(head, scale, visibility, first, rest, scratch);
  } else {
    if constexpr (bound_of<Queries> >= width) {
      if (count == width) return attend_block<Zeros, Vectors>(head, scale, visibility, first, Fixed<width>{}, scratch);
    }
    // A few queries beyond whole vectors, as in a window of 7 x 7, are not worth a vector of their own.
    constexpr Index rest = bound_of<Queries> % width;
    constexpr Index singles = rest <= few ? rest : rest % simd::lanes <= few ? rest % simd::lanes : 0;
    if constexpr (rest > singles) {
      attend_block<Zeros, int(ceil_div(rest - singles, simd::lanes))>(head, scale, visibility, first,
                                                                      Fixed<rest - singles>{}, scratch);
    }
    if constexpr (singles > 0) attend_singly(first + rest - singles);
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

/// out = softmax(scale * queries keys^T + bias) values, where an element of `cover` that is not zero takes the place of
/// the scaled product.
///
/// `out` is [..., queries, value depth]. The others broadcast to [..., queries, depth], [..., keys, depth],
/// [..., keys, value depth] and [..., queries, keys] as in `map`, which is how heads share keys. All strides are free.
/// Up to `Tasks` threads work at once, each in attention_scratch() floats of `scratch`.
template <ZeroFor Zeros, int Tasks, class Threads, class Out, class Query, class Key, class Val, class Bias = NoMask,
          class Visibility = AllKeys, class Cover = NoMask>
INGOT_NOINLINE void attention(const Threads& threads, float scale, float* scratch, Out out, Query queries, Key keys,
                              Val values, Bias bias = {}, Visibility visibility = {}, Cover cover = {}) {
  using namespace detail;
  constexpr int rank = Out::rank;
  constexpr int vectors = simd::lanes == 1 ? 4 : 2;
  if (element_count(out) == 0) return;

  const auto sizes = dims(extent<-2>(keys), extent<-1>(keys), extent<-1>(out));
  const Index blocks = ceil_div(extent<-2>(out), vectors * simd::lanes);
  const Index items = batch_count<rank - 2>(out.shape) * blocks;
  const Index work = element_count(out) / extent<-1>(out) * get<0>(sizes) * (get<1>(sizes) + get<2>(sizes));
  const Index tasks = is_same<Threads, Serial> ? 1 : attention_tasks(work, smaller(Tasks, items));
  const Index task_floats = attention_scratch(extent<-2>(out), get<0>(sizes), get<1>(sizes), get<2>(sizes),
                                              Index{!is_same<Bias, NoMask>} + Index{!is_same<Cover, NoMask>});

  parallel_for(threads, tasks, [&](Index task) {
    const Index first_item = items * task / tasks;
    bool skips_hidden = false;
    for (Index item = first_item; item < items * (task + 1) / tasks; ++item) {
      const auto matrix = [&](auto of) {
        if constexpr (is_same<decltype(of), NoMask>) {
          return of;
        } else {
          return nth_matrix<rank - 3>(out.shape, cursor<rank>(of), item / blocks);
        }
      };
      auto head =
          head_of(sizes, matrix(out), matrix(queries), matrix(keys), matrix(values), matrix(bias), matrix(cover));
      if (item == first_item || item % blocks == 0)
        skips_hidden = may_skip_hidden(visibility, head, extent<-2>(out), scale);
      head.skips_hidden = skips_hidden;
      attend<Zeros, vectors>(head, extent<-2>(out), item % blocks, scale, visibility, scratch + task * task_floats);
    }
  });
}

} // namespace INGOT_ABI
} // namespace ingot
