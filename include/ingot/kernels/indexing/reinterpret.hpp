// The bytes of a tensor as elements of another size.
#ifndef INGOT_KERNELS_INDEXING_REINTERPRET_HPP
#define INGOT_KERNELS_INDEXING_REINTERPRET_HPP

#include <string.h>

#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// Both views are dense, and hold the same number of bytes.
template <class In, class Out> INGOT_INLINE void copy_bytes(In in, Out out) {
  const size_t bytes = size_t(Index(element_count(out))) * sizeof(*out.data);
  if (bytes > 0) memcpy(static_cast<void*>(out.data), in.data, bytes);
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
