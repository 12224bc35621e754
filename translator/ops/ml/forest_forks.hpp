// Trees in which every test is `key > threshold`.
#pragma once

#include "ops/ml/forest.hpp"

namespace ingot::translator {

struct Fork {
  uint64_t threshold = 0;
  int64_t source = -1; ///< As in the kernel's `columns`; negative for a leaf.
  int64_t low = -1;
  int64_t high = -1;

  bool is_leaf() const { return source < 0; }
};

/// A fork for each node that is needed, at the node's position, and more after those for the tests of membership.
std::vector<Fork> make_forks(const Ensemble& ensemble, DType dtype);

} // namespace ingot::translator
