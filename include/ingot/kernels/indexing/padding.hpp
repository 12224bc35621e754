// What lies beyond the ends of an axis.
#ifndef INGOT_KERNELS_INDEXING_PADDING_HPP
#define INGOT_KERNELS_INDEXING_PADDING_HPP

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Shown for the axis a b c.
enum class Padding {
  constant,
  edge,      ///< a a | a b c | c c
  reflect,   ///< c b | a b c | b a
  symmetric, ///< b a | a b c | c b
  wrap,      ///< b c | a b c | a b
};

namespace detail {

/// The element that stands at `position` of the endless axis, or -1 for the constant.
template <Padding Kind> INGOT_INLINE Index padded_source(Index position, Index extent) {
  if (position >= 0 && position < extent) return position;
  if constexpr (Kind == Padding::constant) {
    return -1;
  } else if constexpr (Kind == Padding::edge) {
    return position < 0 ? 0 : extent - 1;
  } else {
    const Index period = larger(Kind == Padding::wrap ? extent : 2 * extent - (Kind == Padding::reflect ? 2 : 0), 1);
    const Index phase = position % period + (position % period < 0 ? period : 0);
    return phase < extent ? phase : period - phase - (Kind == Padding::symmetric ? 1 : 0);
  }
}

} // namespace detail

} // namespace INGOT_ABI
} // namespace ingot

#endif
