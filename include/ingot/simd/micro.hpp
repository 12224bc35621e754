// The inner loops of the int8 kernels for microcontrollers.
//
// A patch is the inputs that one output pixel reads: a row of the im2col matrix. The micro.hpp of a target has:
//   patch_alignment                 patches are filled with zeros up to a multiple of this
//   pack_patch(patch, n, p, i)      puts a patch where dot_patches() wants the i-th of four
//   dot_patches(p, n, w, sums)      adds the products of four patches with one filter, which it reads as far as them
//   packed_bytes                    what pack_patch() takes for one input of all four
//   pair_kernel<n, T>(filters)      a faster way with filters of that depth and results of that type, or nullptr
//   dot_filters(x, n, w, sums)      adds the products of one vector with several filters that follow one another
//   add_quad_products<n>(products)  computes QuadProducts of that depth
//   copy_int8, fill_int8            memcpy and memset; those of a small C library move single bytes
//   requantize(sum, m, zero)        sum * m / 2^32, rounded with halves up, plus zero, and cut to the range of int8_t
//   saturate<bits>(x)               x, cut to the range of a signed number of so many bits
//   add_channel_products            for ChannelSums<4>, unless it specialises that
//   word_alignment                  what the addresses that ChannelSums reads must be a multiple of
//   widest_channel_sums             4, or else the width of a further ChannelSums
#ifndef INGOT_SIMD_MICRO_HPP
#define INGOT_SIMD_MICRO_HPP

#include <string.h>

#include "ingot/core/extent.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

inline constexpr int patch_count = 4;

/// The products of four patches with an even number of filters, which are requantised and stored.
struct FilterPairs {
  /// int16. For each four inputs: the first and third of each patch, and then the second and fourth of each.
  const void* patches;
  const int32_t* biases;
  const int32_t* multipliers;
  Index multiplier_step;
  int32_t zero;
  void* out;
  Index out_stride;    ///< In bytes.
  const void* out_end; ///< Of the first patch's results.
  const int8_t* filters;
};

using PairKernel = void (*)(const FilterPairs&);

/// The sums of neighbouring channels of a depthwise convolution.
template <Index Channels> struct ChannelSums;

/// The products of int16 with rows of int8, which are added to `sums` after a multiplier each and one factor for all.
/// The rows come in fours, and lie as detail::quad_position() says. All addresses are multiples of four.
struct QuadProducts {
  const int16_t* x;
  const int32_t* multipliers; ///< Each stands for itself over 2^32.
  int32_t* sums;              ///< They wrap around.
  uint32_t factor;
  const int32_t* sums_end;
  const int8_t* weights;
};

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#include INGOT_SIMD_MICRO

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

template <Index Channels> struct ChannelSums {
  static_assert(Channels == 4);
  int32_t sums[Channels];

  INGOT_INLINE explicit ChannelSums(const int32_t* biases) : sums{biases[0], biases[1], biases[2], biases[3]} {}

  INGOT_INLINE void add(const int8_t* x, int32_t zero, const int8_t* weights) {
    add_channel_products(sums, x, zero, weights);
  }

  INGOT_INLINE void store(int8_t* to, const int32_t* multipliers, int32_t zero) const {
    // Loads that follow one another take less time.
    int32_t factors[] = {multipliers[0], multipliers[1], multipliers[2], multipliers[3]};
    INGOT_UNROLL
    for (int i = 0; i < 4; ++i) to[i] = int8_t(requantize(sums[i], factors[i], zero));
  }
};

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#endif
