// Makes an image safe for the byte products of x86 without VNNI, which add two neighbours in 16 bits and saturate.
//
// No weights can saturate that sum if the two inputs add up to at most 256, and nearly all activations lie close to
// their zero point. So the image is shifted down until they do. The few quads that still do not are set aside, and are
// multiplied in 16 bits. An image with many of them stays whole, and all of it is multiplied that way.
#ifndef INGOT_KERNELS_INTEGER_OUTLIERS_HPP
#define INGOT_KERNELS_INTEGER_OUTLIERS_HPP

#include "ingot/kernels/integer/padded_image.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

#if defined(INGOT_SIMD_HAS_SATURATING_DOT)

/// Works in place on the `bytes` of an image, and lists its outliers behind the slack. If they are too many for the
/// list, it gives false and leaves the image as it was.
INGOT_NOINLINE inline bool set_outliers_aside(uint8_t* image, Index bytes, int32_t shift, Outliers& outliers) {
  const OutlierRoom room(bytes);
  auto* firsts = at<int32_t>(image, size_t(room.index_offset));
  auto* list = at<Outlier>(image, size_t(room.list_offset));
  Index count = 0;
  Index done = 0;
  for (; done < bytes && count <= room.most; done += OutlierRoom::line) {
    firsts[done / OutlierRoom::line] = int32_t(count);
    INGOT_UNROLL
    for (Index i = done; i < done + OutlierRoom::line; i += 4 * simd::lanes) {
      const simd::ShiftedQuads shifted = simd::shift_quads(simd::load_ints(image + i), shift);
      if (shifted.unsafe_lanes != 0) {
        for (uint32_t lanes = shifted.unsafe_lanes; lanes != 0; lanes &= lanes - 1) {
          const Index offset = i + 4 * simd::lowest_lane(lanes);
          const auto less_shift = [&](Index k) { return int16_t(image[offset + k] - shift); };
          list[count++] = {int32_t(offset), {less_shift(0), less_shift(2)}, {less_shift(1), less_shift(3)}};
        }
      }
      simd::store_ints(image + i, shifted.safe);
    }
  }
  if (count <= room.most) {
    list[count].offset = INT32_MAX;
    outliers = {image, firsts, list};
    return true;
  }
  for (Index i = 0; i < done; i += 4 * simd::lanes) {
    simd::store_ints(image + i, simd::load_ints(image + i) + simd::Ints(int32_t(uint32_t(shift) * 0x01010101U)));
  }
  for (const Outlier* quad = list; quad != list + count; ++quad) {
    const int16_t values[] = {quad->even[0], quad->odd[0], quad->even[1], quad->odd[1]};
    for (Index k = 0; k < 4; ++k) image[quad->offset + k] = uint8_t(values[k] + shift);
  }
  return false;
}

#endif

/// For an image of `bytes` whose runs all start at a whole quad.
INGOT_INLINE void prepare_for_byte_products([[maybe_unused]] PaddedImage& image, [[maybe_unused]] Index bytes,
                                            [[maybe_unused]] void* scratch) {
#if defined(INGOT_SIMD_HAS_SATURATING_DOT)
  // One input may then lie 80 below the zero point, and two together 96 above it, which are about equally rare.
  const int32_t shift = image.zero > 80 ? image.zero - 80 : 0;
  if (bytes < INT32_MAX / 2 && set_outliers_aside(static_cast<uint8_t*>(scratch), bytes, shift, image.outliers))
    image.zero -= shift;
#endif
}

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
