// The element of a string tensor.
#pragma once

#include <string.h>

#include "ingot/core/config.hpp"
#include "ingot/core/status.hpp"

namespace ingot {
namespace shared_types {

/// UTF-8 text of at most 127 bytes, followed by a zero: `String word{"text"}`. The bytes after the zero do not count.
struct String {
  static constexpr size_t capacity = 127;

  char text[capacity + 1];

  INGOT_ABI_TAG constexpr const char* c_str() const { return text; }

  /// Text that lacks its terminating zero ends at the capacity.
  INGOT_ABI_TAG size_t size() const {
    const void* end = memchr(text, 0, capacity);
    return end != nullptr ? size_t(static_cast<const char*>(end) - text) : capacity;
  }

  /// Gives Status::bound_exceeded, and changes nothing, if the text does not fit.
  INGOT_ABI_TAG Status assign(const char* bytes, size_t count) {
    if (count > capacity) return Status::bound_exceeded;
    memmove(text, bytes, count);
    memset(text + count, 0, sizeof text - count);
    return Status::ok;
  }
  INGOT_ABI_TAG Status assign(const char* terminated) { return assign(terminated, strlen(terminated)); }
};

INGOT_ABI_TAG inline bool operator==(const String& a, const String& b) {
  return strncmp(a.text, b.text, String::capacity) == 0;
}
INGOT_ABI_TAG inline bool operator!=(const String& a, const String& b) { return !(a == b); }

} // namespace shared_types
} // namespace ingot
