// What hides keys from the queries of an attention.
#ifndef INGOT_KERNELS_DENSE_ATTENTION_MASKS_HPP
#define INGOT_KERNELS_DENSE_ATTENTION_MASKS_HPP

#include "ingot/kernels/loops/cursor.hpp"
#include "ingot/simd/memory.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Stands in for a bias or a cover.
struct NoMask {};

/// Every query sees every key.
struct AllKeys {};

/// What happens to a hidden score. Only one that is replaced loses its NaN.
enum class Hiding { add, replace };

struct NoLimit {};

/// Query i sees the keys from i + first to i + last. The others are hidden with `filler`, which is -infinity, or at
/// most -1e30 if there is no other mask and every query sees a key.
template <Hiding How, class First = NoLimit> struct Band {
  First first;
  Index last;
  float filler;
};

namespace detail {

/// The keys that some queries have to visit.
template <class Begin, class Count> struct KeyRange {
  Begin begin;
  Count count;
};

template <class H> INGOT_INLINE auto keys_to_visit(AllKeys, const H& head, Index /*query*/, Index /*queries*/) {
  return KeyRange<Fixed<0>, decltype(head.key_count())>{{}, head.key_count()};
}

template <Hiding How, class First, class H>
INGOT_INLINE auto keys_to_visit(Band<How, First> band, const H& head, Index query, Index queries) {
  using Count = UpTo<bound_of<decltype(head.key_count())>>;
  const Index all = head.key_count();
  const Index end = head.skips_hidden ? larger(smaller(all, query + queries + band.last), 0) : all;
  if constexpr (is_same<First, NoLimit>) {
    return KeyRange<Fixed<0>, Count>{{}, {end}};
  } else {
    const Index begin = head.skips_hidden ? smaller(larger(query + band.first, 0), end) : 0;
    return KeyRange<Index, Count>{begin, {end - begin}};
  }
}

/// `scores` are those of one key for the queries from `query` on.
INGOT_INLINE simd::Vec hide_outside(AllKeys, simd::Vec scores, Index /*query*/, Index /*key*/) { return scores; }

/// Each lane's query is `steps` further on than `query`, or its key that much further back.
template <Hiding How, class First>
INGOT_INLINE simd::Vec hide_outside(Band<How, First> band, simd::Vec scores, Index query, Index key,
                                    simd::Vec steps = simd::lane_numbers()) {
  simd::Mask hidden = steps < float(key - band.last - query);
  if constexpr (!is_same<First, NoLimit>) hidden = hidden || steps > float(key - band.first - query);
  return select(hidden, How == Hiding::add ? scores + band.filler : simd::Vec(band.filler), scores);
}

/// `scores` are those of one query for the keys from `key` on.
template <class Visibility>
INGOT_INLINE simd::Vec hide_keys_outside(Visibility visibility, simd::Vec scores, Index query, Index key) {
  if constexpr (is_same<Visibility, AllKeys>) {
    return scores;
  } else {
    return hide_outside(visibility, scores, query, key, -simd::lane_numbers());
  }
}

template <class C> INGOT_INLINE auto flipped(C at) {
  const auto strides = dims(get<-1>(at.strides), get<-2>(at.strides));
  return Cursor<const typename C::Element, RemoveConst<decltype(strides)>>{at.data, strides};
}

/// The squares of a matrix, summed into the lanes.
template <class C, class Rows, class Columns> INGOT_INLINE simd::Vec sum_squares(C matrix, Rows rows, Columns columns) {
  if constexpr (is_fixed_at<typename C::RowStride, 1> && !is_fixed_at<typename C::ColumnStride, 1>) {
    return sum_squares(flipped(matrix), columns, rows);
  } else {
    simd::Vec total = 0.0F;
    for (Index row = 0; row < rows; ++row) {
      simd::Vec sum = 0.0F;
      simd::for_each_vector(columns, [&](Index column, auto count) INGOT_INLINE_LAMBDA {
        const simd::Vec x = simd::load_strided(matrix.element(row, column), get<-1>(matrix.strides), count);
        sum = fma(x, x, sum);
      });
      total += sum;
    }
    return total;
  }
}

/// Whether the keys outside the band cannot change a result. A NaN or an infinity does so even with no weight, and a
/// huge score outweighs a finite filler.
template <class H> INGOT_INLINE bool may_skip_hidden(AllKeys, const H& /*head*/, Index /*queries*/, float /*scale*/) {
  return false;
}

template <Hiding How, class First, class H>
INGOT_NOINLINE bool may_skip_hidden(Band<How, First> band, const H& head, Index queries, float scale) {
  const Index keys = head.key_count();
  const auto squares_of_keys = [&](Index begin, Index end) INGOT_INLINE_LAMBDA {
    return sum_squares(head.keys.template moved<-2>(begin), end - begin, get<1>(head.sizes)) +
           sum_squares(head.values.template moved<-2>(begin), end - begin, get<2>(head.sizes));
  };
  const Index late = smaller(larger(band.last, 0), keys);
  simd::Vec squares = sum_squares(head.queries, queries, get<1>(head.sizes)) + squares_of_keys(late, keys);
  if constexpr (!is_same<First, NoLimit>)
    squares += squares_of_keys(0, smaller(larger(queries - 1 + band.first, 0), late));
  const float largest_score = ::fabsf(sum_lanes(squares) * scale);
  return !scalar::is_nan(largest_score) && largest_score < 1e28F;
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
