// Learns where another release keeps each of today's weights, from what both make of the same probes.
#pragma once

#include "support/error.hpp"
#include "weights/migration/packed_weights.hpp"

namespace ingot::translator {

/// The probes do not show, beyond doubt, where a member comes from or goes to. More of them may.
struct Unresolved : Error {
  Unresolved(bool old, size_t position, const std::string& reason) : Error(reason), is_old(old), member(position) {}
  bool is_old;
  size_t member;
};

/// Gives today's members with the values of `stored`. Those that must still be transformed come as `filters`.
///
/// The probes correspond, and there are at least three: the last one only checks what the others have shown. A value
/// that is the same in all of them stays as it is today, unless a whole member matches.
PackedWeights repack(const PackedWeights& stored, std::span<const PackedWeights> old_probes,
                     std::span<const PackedWeights> new_probes);

} // namespace ingot::translator
