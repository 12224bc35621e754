// How generated code takes its tensors from the workspace, and leaves word there of a layer that failed.
#ifndef INGOT_CORE_WORKSPACE_HPP
#define INGOT_CORE_WORKSPACE_HPP

#include <string.h>

#include "ingot/core/status.hpp"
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

/// Passes `status` on. If that ends the run, the workspace is free, and its start gets the layer's description.
INGOT_INLINE Status in_layer(void* workspace, const char* layer, Status status) {
  if (status != Status::ok) memcpy(workspace, static_cast<const void*>(&layer), sizeof layer);
  return status;
}

/// What in_layer() left, after a run that returned `status`. Null for a status that no layer gives.
INGOT_INLINE const char* noted_layer(const void* workspace, Status status) {
  const char* layer = nullptr;
  if (status >= Status::size_out_of_range && status <= Status::invalid_value)
    memcpy(static_cast<void*>(&layer), workspace, sizeof layer);
  return layer;
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
