// Attention for a single query, as a decoder makes one for each token. A block of queries would leave most lanes
// empty, so here they run along the depth and the keys.
#ifndef INGOT_KERNELS_DENSE_ATTENTION_QUERY_HPP
#define INGOT_KERNELS_DENSE_ATTENTION_QUERY_HPP

#include <float.h>

#include "ingot/kernels/dense/attention_head.hpp"
#include "ingot/kernels/matmul.hpp"
#include "ingot/kernels/softmax.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

template <class C, class Count> INGOT_INLINE simd::Vec load_along_row(C matrix, Index row, Index column, Count count) {
  return simd::load_strided(matrix.element(row, column), get<-1>(matrix.strides), count);
}
template <class Count> INGOT_INLINE NoMask load_along_row(NoMask, Index /*row*/, Index /*column*/, Count) { return {}; }

/// The matrix of another head in a group, which lies along the axis before the rows.
template <int Group, class C> INGOT_INLINE C of_member(C matrix, [[maybe_unused]] Index member) {
  if constexpr (Group == 1 || is_same<C, NoMask>) {
    return matrix;
  } else {
    return matrix.template moved<-3>(member);
  }
}

/// The products of a query with `count` keys from `key` on. The other lanes repeat the last.
template <class Query, class Keys, class Depth>
INGOT_INLINE simd::Vec multiply_keys(Query queries, Index query, Keys keys, Index key, Index count, Depth depth) {
  return simd::sum_lanes_of_each([&](Index lane) INGOT_INLINE_LAMBDA {
    const Index row = key + smaller(lane, count - 1);
    simd::Vec sum = 0.0F;
    simd::for_each_vector(depth, [&](Index column, auto lanes) INGOT_INLINE_LAMBDA {
      // A depth of one is broadcast, and so fills every lane.
      const simd::Vec own = simd::keep_first(load_along_row(queries, query, column, lanes), lanes, 0.0F);
      sum = fma(own, simd::keep_first(load_along_row(keys, row, column, lanes), lanes, 0.0F), sum);
    });
    return sum;
  });
}

/// Turns scores into weights. is_hidden(key) tells whether the masks alone give a key no weight.
template <ZeroFor Zeros, class Keys, class IsHidden>
INGOT_INLINE void weigh_scores(float* scores, Keys keys, [[maybe_unused]] IsHidden is_hidden) {
  const auto row = dims(keys, Fixed<1>{});
  const Slices<0, RemoveConst<decltype(row)>, Fixed<1>> slice{row, {}};
  const Cursor<float, FixedDims<1, 0>> start{scores, {}};
  const simd::Vec share = store_weights(slice, start, start, simd::at_least(peak_of(slice, start), -FLT_MAX));

  // The peak's weight is 1, so the share is at most that, unless it is NaN or no key has any weight.
  const bool is_undefined = any(is_nan(share));
  bool gets_zeros = Zeros != ZeroFor::none && (is_undefined || any(share > 2.0F));
  for (Index key = 0; Zeros == ZeroFor::fully_masked && is_undefined && gets_zeros && key < keys; ++key)
    gets_zeros = is_hidden(key);
  slice.visit([&](auto x) INGOT_INLINE_LAMBDA { x.store(gets_zeros ? simd::zero() : x.load() * share); }, start);
}

/// Attends for one query in each of `Group` heads from `head` on, which share their keys and values, and so fetch them
/// once. `scores` has room for a row of keys for each.
template <ZeroFor Zeros, int Group = 1, class H, class Visibility>
INGOT_NOINLINE void attend_one(const H& head, float scale, Visibility visibility, Index query, float* scores) {
  const auto range = keys_to_visit(visibility, head, query, 1);
  const auto keys = range.count;
  const auto to_scores = [&](simd::Vec products, Index member, Index key, Index count) INGOT_INLINE_LAMBDA {
    const simd::Vec masked =
        masked_score(products, scale, load_along_row(of_member<Group>(head.bias, member), query, key, count),
                     load_along_row(of_member<Group>(head.cover, member), query, key, count));
    return hide_keys_outside(visibility, masked, query, key);
  };
  for (Index done = 0; done < keys; done += simd::lanes) {
    const Index key = range.begin + done;
    const Index count = smaller(keys - done, simd::lanes);
    INGOT_NO_UNROLL
    for (Index member = 0; member < Group; ++member) {
      // The values arrive while the keys are in use.
      for (Index row = member; row < count; row += Group) prefetch_row(head.values, key + row, get<2>(head.sizes));
      const simd::Vec products =
          multiply_keys(of_member<Group>(head.queries, member), query, head.keys, key, count, get<1>(head.sizes));
      simd::store(scores + member * keys + done, to_scores(products, member, key, count), count);
    }
  }
  INGOT_NO_UNROLL
  for (Index member = 0; member < Group; ++member) {
    weigh_scores<Zeros>(scores + member * keys, keys, [&](Index key) INGOT_INLINE_LAMBDA {
      return simd::first(to_scores(0.0F, member, range.begin + key, 1)) == scalar::lowest<float>();
    });
  }

  const auto value_depth = get<2>(head.sizes);
  const auto values = head.values.template moved<-2>(range.begin);
  if constexpr (is_fixed_at<typename decltype(head.values)::ColumnStride, 1> &&
                is_fixed_at<typename decltype(head.out)::ColumnStride, 1>) {
    const Index out_stride = of_member<Group>(head.out, 1).data - head.out.data;
    multiply(Serial{}, view(scores, dims(Fixed<Group>{}, keys)),
             view(values.data, dims(keys, value_depth), dims(get<-2>(values.strides), 1_c)), NoBias{},
             view(head.out.element(query, 0), dims(Fixed<Group>{}, value_depth), dims(out_stride, 1_c)), NoEpilogue{});
  } else {
    for (Index member = 0; member < Group; ++member) {
      const auto out = of_member<Group>(head.out, member);
      simd::for_each_vector(value_depth, [&](Index column, auto count) INGOT_INLINE_LAMBDA {
        simd::Vec sum = 0.0F;
        for (Index key = 0; key < keys; ++key)
          sum = fma(scores[member * keys + key], load_along_row(values, key, column, count), sum);
        simd::store_strided(out.element(query, column), get<-1>(out.strides), sum, count);
      });
    }
  }
}

} // namespace detail

} // namespace INGOT_ABI
} // namespace ingot

#endif
