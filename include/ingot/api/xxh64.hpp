// Internal: the XXH64 hash with seed 0. It needs no table, and keeps up with memory.
#pragma once

#include <string.h>

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

class Xxh64 {
public:
  static uint64_t of(const void* data, size_t bytes) {
    const auto* next = static_cast<const unsigned char*>(data);
    size_t left = bytes % stripe;
    uint64_t hash = (bytes >= stripe ? hash_stripes(next, bytes / stripe) : prime5) + bytes;
    next += bytes - left;
    for (; left >= 8; left -= 8, next += 8) {
      hash = rotate(hash ^ step(0, read<uint64_t>(next)), 27) * prime1 + prime4;
    }
    for (; left >= 4; left -= 4, next += 4) hash = rotate(hash ^ (read<uint32_t>(next) * prime1), 23) * prime2 + prime3;
    for (; left > 0; --left, ++next) hash = rotate(hash ^ (*next * prime5), 11) * prime1;
    hash = (hash ^ (hash >> 33)) * prime2;
    hash = (hash ^ (hash >> 29)) * prime3;
    return hash ^ (hash >> 32);
  }

private:
  static constexpr size_t stripe = 32;
  static constexpr uint64_t prime1 = 0x9E3779B185EBCA87;
  static constexpr uint64_t prime2 = 0xC2B2AE3D27D4EB4F;
  static constexpr uint64_t prime3 = 0x165667B19E3779F9;
  static constexpr uint64_t prime4 = 0x85EBCA77C2B2AE63;
  static constexpr uint64_t prime5 = 0x27D4EB2F165667C5;

  template <class T> static T read(const unsigned char* from) {
    T word;
    memcpy(&word, from, sizeof word);
    return word;
  }
  static uint64_t rotate(uint64_t x, int bits) { return (x << bits) | (x >> (64 - bits)); }
  static uint64_t step(uint64_t lane, uint64_t word) { return rotate(lane + word * prime2, 31) * prime1; }

  static uint64_t hash_stripes(const unsigned char* next, size_t count) {
    uint64_t lanes[] = {prime1 + prime2, prime2, 0, 0 - prime1};
    for (; count > 0; --count, next += stripe) {
      INGOT_UNROLL
      for (size_t i = 0; i < 4; ++i) lanes[i] = step(lanes[i], read<uint64_t>(next + 8 * i));
    }
    uint64_t hash = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
    for (const uint64_t lane : lanes) hash = (hash ^ step(0, lane)) * prime1 + prime4;
    return hash;
  }
};

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot
