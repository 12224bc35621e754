// Scaled dot-product attention, without the full matrix of scores.
//
// A block of queries lies across the lanes. Then keys and values are only ever broadcast, so they are read where they
// are, with any strides, and the softmax never has to combine the lanes of a vector. Many keys are taken in chunks, and
// the sums so far are rescaled whenever a chunk raises the peak. A query whose result is not finite is done again by
// itself, in the order of the formula.
#ifndef INGOT_KERNELS_DENSE_ATTENTION_HPP
#define INGOT_KERNELS_DENSE_ATTENTION_HPP

#include "ingot/kernels/dense/attention_layout.hpp"
#include "ingot/kernels/dense/attention_query.hpp"
#include "ingot/kernels/indexing/copy.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The softmax of a vector of queries, over the keys so far.
struct RunningSoftmax {
  /// It is finite even while every key has been hidden, so that those get no weight.
  simd::Vec peak;
  /// The peak that the weights are relative to.
  simd::Vec base;
  simd::Vec total;
  /// What the latest change of base did to the earlier weights.
  simd::Vec decay;

  // An implicit constructor would not get the instructions of a wider build.
  INGOT_INLINE RunningSoftmax() : peak(-FLT_MAX), base(-FLT_MAX), total(0.0F), decay(0.0F) {}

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

/// The rows [start, start + count) as floats: where they lie, or else widened into `spare`.
template <class C, class Count, class Columns>
INGOT_INLINE auto float_rows(C matrix, Index start, [[maybe_unused]] Count count, [[maybe_unused]] Columns columns,
                             [[maybe_unused]] float* spare) {
  if constexpr (is_same<typename C::Element, float>) {
    return matrix.template moved<-2>(start);
  } else {
    const Cursor<float, Dims<Columns, Fixed<1>>> wide{spare, dims(columns, 1_c)};
    for (Index row = 0; row < count; ++row) {
      simd::for_each_vector(columns, [&](Index column, auto lanes) INGOT_INLINE_LAMBDA {
        simd::store(wide.element(row, column), load_along_row(matrix, start + row, column, lanes), lanes);
      });
    }
    return wide;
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
  float* const spare = covers.element(chunk, 0);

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
    const auto key_rows = float_rows(head.keys, start, keys, depth, spare);
    multiply(Serial{},
             view(key_rows.data, dims(keys, depth), dims(get<-2>(key_rows.strides), get<-1>(key_rows.strides))),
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
    const auto value_columns = flipped(float_rows(head.values, start, keys, value_depth, spare));
    multiply(Serial{}, view(value_columns.data, dims(value_depth, keys), value_columns.strides),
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

/// Whether a view is the same for all neighbouring heads.
template <int Rank, class V>
inline constexpr bool is_shared = is_fixed_at<decltype(get<-3>(cursor<Rank>(*static_cast<V*>(nullptr)).strides)), 0>;

/// How many neighbouring heads attend together when each has a single query.
template <class Out, class Key, class Val> constexpr int shared_heads() {
  if constexpr (Out::rank > 2) {
    using Heads = ExtentOf<-3, Out>;
    constexpr bool may_be_single = !is_fixed<ExtentOf<-2, Out>> || is_fixed_at<ExtentOf<-2, Out>, 1>;
    if (is_fixed<Heads> && may_be_single && is_shared<Out::rank, Key> && is_shared<Out::rank, Val>)
      return int(attention_group(bound_of<Heads>));
  }
  return 1;
}

} // namespace detail

/// out = softmax(scale * queries keys^T + bias) values, where an element of `cover` that is not zero takes the place of
/// the scaled product.
///
/// `out` is [..., queries, value depth]. The others broadcast to [..., queries, depth], [..., keys, depth],
/// [..., keys, value depth] and [..., queries, keys] as in `map`, which is how heads share keys. All strides are free.
/// Keys and values may be Float16. Up to `Tasks` threads work at once, each in attention_scratch() floats of `scratch`.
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
  constexpr int group = shared_heads<Out, Key, Val>();
  const bool is_single = extent<-2>(out) == 1;
  const Index heads_per_item = is_single ? group : 1;
  const Index items = batch_count<rank - 2>(out.shape) / heads_per_item * blocks;
  // A single query waits for its keys to leave memory.
  const Index work = batch_count<rank - 2>(out.shape) * larger(extent<-2>(out), MatmulTuning::memory_bound_rows) *
                     get<0>(sizes) * (get<1>(sizes) + get<2>(sizes));
  const Index tasks = is_same<Threads, Serial> ? 1 : attention_tasks(work, smaller(Tasks, items));
  constexpr AttentionNeeds needs{Index{!is_same<Bias, NoMask>} + Index{!is_same<Cover, NoMask>}, group,
                                 !is_same<typename Key::Element, float> || !is_same<typename Val::Element, float>};
  const Index task_floats = attention_scratch(extent<-2>(out), get<0>(sizes), get<1>(sizes), get<2>(sizes), needs);

  parallel_for(threads, tasks, [&](Index task) {
    const Index first_item = items * task / tasks;
    bool skips_hidden = false;
    for (Index item = first_item; item < items * (task + 1) / tasks; ++item) {
      const auto matrix = [&](auto of) {
        if constexpr (is_same<decltype(of), NoMask>) {
          return of;
        } else {
          auto at = cursor<rank>(of);
          at.data +=
              batch_offset<rank - 2>(item / blocks * heads_per_item, out.shape, view(at.data, out.shape, at.strides));
          return at;
        }
      };
      auto head =
          head_of(sizes, matrix(out), matrix(queries), matrix(keys), matrix(values), matrix(bias), matrix(cover));
      if (item == first_item || item % blocks == 0)
        skips_hidden = may_skip_hidden(visibility, head, extent<-2>(out), scale);
      head.skips_hidden = skips_hidden;
      if constexpr (group > 1) {
        if (is_single) {
          for (Index member = 1; member < group && head.skips_hidden; ++member) {
            auto other = head;
            other.queries = of_member<group>(head.queries, member);
            head.skips_hidden = may_skip_hidden(visibility, other, 1, scale);
          }
          attend_one<Zeros, group>(head, scale, visibility, 0, scratch + task * task_floats);
          continue;
        }
      }
      attend<Zeros, vectors>(head, extent<-2>(out), item % blocks, scale, visibility, scratch + task * task_floats);
    }
  });
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
