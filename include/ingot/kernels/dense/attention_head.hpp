// One head of an attention, and the masking of its scores.
#ifndef INGOT_KERNELS_DENSE_ATTENTION_HEAD_HPP
#define INGOT_KERNELS_DENSE_ATTENTION_HEAD_HPP

#include "ingot/kernels/dense/attention_masks.hpp"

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

/// The rows of a head lie too far apart for the processor to foresee them.
template <class C, class Columns> INGOT_INLINE void prefetch_row(C matrix, Index row, Columns columns) {
  if constexpr (is_fixed_at<typename C::ColumnStride, 1>) {
    constexpr Index per_line = 64 / sizeof(*matrix.data);
    for (Index column = 0; column < columns; column += per_line) simd::prefetch_outer(matrix.element(row, column));
  }
}

} // namespace detail

} // namespace INGOT_ABI
} // namespace ingot

#endif
