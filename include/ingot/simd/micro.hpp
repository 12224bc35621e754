// The inner loops of the int8 kernels for microcontrollers.
//
// A patch is the inputs that one output pixel reads: a row of the im2col matrix. The micro.hpp of a target has:
//   patch_alignment                 patches are filled with zeros up to a multiple of this
//   pack_patch(patch, n, p, i)      puts a patch where dot_patches() wants the i-th of four
//   dot_patches(p, n, w, sums)      adds the products of four patches with one filter, which it reads as far as them
//   dot_filters(x, n, w, sums)      adds the products of one vector with several filters that follow one another
//   copy_int8, fill_int8            memcpy and memset; those of a small C library move single bytes
//   requantize(sum, m, zero)        sum * m / 2^32, rounded with halves up, plus zero, and cut to the range of int8_t
//   ChannelSums<N>                  the sums of neighbouring channels of a depthwise convolution, for N of 4 and of
//                                   widest_channel_sums
#pragma once

#include <string.h>

#include "ingot/core/extent.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

inline constexpr int patch_count = 4;

template <Index Channels> struct ChannelSums;

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#include INGOT_SIMD_MICRO
