// How generated code takes its tensors from the workspace.
#pragma once

#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// `at`, for bytes that may have held another type. Compilers take accesses of different types to be unrelated, and
/// might otherwise move the last of the old ones past the first of the new.
template <class T> INGOT_INLINE T* reuse(void* workspace, size_t offset) {
#if defined(__GNUC__)
  __asm__ volatile("" ::: "memory");
#endif
  return at<T>(workspace, offset);
}

} // namespace INGOT_ABI
} // namespace ingot
