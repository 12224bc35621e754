// Finds an element of one release's packed weights by the values that it takes in a series of probes.
#pragma once

#include "weights/migration/packed_weights.hpp"

namespace ingot::translator {

/// An element of PackedWeights::plain().
struct ElementPlace {
  uint32_t member;
  uint32_t index;
};

/// A number that tells elements apart: an integer's value, or else the bits.
int64_t element_key(const Tensor& tensor, int64_t index);

/// Recovered filters are right to this many units in the last place, if all their taps are of about one size.
constexpr int64_t recovery_tolerance = 1024;

class ElementIndex {
public:
  /// Of the members that can give an element of type `dtype`. There are at least two probes, which outlive the index.
  ElementIndex(std::span<const PackedWeights> probes, DType dtype);

  /// The element that comes nearest to these keys, one for each probe. Only float32 may be inexact.
  std::optional<ElementPlace> find(std::span<const int64_t> keys) const;

private:
  struct Entry {
    uint64_t order;
    ElementPlace place;
  };

  int64_t cell_of(int64_t key) const { return key / (4 * tolerance_ + 1); }

  int64_t tolerance_;
  /// By member, then by probe.
  std::vector<std::vector<const Tensor*>> tensors_;
  /// Sorted by the cell of the first key, then by the second key.
  std::vector<Entry> entries_;
};

} // namespace ingot::translator
