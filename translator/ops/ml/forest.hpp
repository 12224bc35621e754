// Ensembles of decision trees.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

struct Ensemble {
  enum class Test : uint8_t { less_equal, less, greater_equal, greater, equal, not_equal, member, leaf };
  enum class Combine : uint8_t { sum, min, max };

  struct Node {
    Test test = Test::leaf;
    bool missing_passes = false; ///< Whether a NaN passes the test.
    int64_t feature = 0;
    double threshold = 0;
    int64_t if_true = 0; ///< A position in `nodes`. Subtrees may be shared.
    int64_t if_false = 0;
  };

  struct Score {
    int64_t leaf;
    int64_t target;
    double value;
  };

  std::vector<Node> nodes;
  Ints roots;
  std::vector<Score> scores;
  /// For each node with Test::member.
  std::map<int64_t, std::vector<double>> members;
  int64_t targets = 1;
  Combine combine = Combine::sum;
};

/// The operands of the kernel `forest`, which describes them.
struct ForestTables {
  Tensor columns;
  Tensor groups;
  Tensor nodes;
  Tensor leaves;
  int64_t group_size = 1;
  int64_t leaf_width = 1;
  int64_t column_bits = 0;
  /// From how many rows on it is quicker to visit every node for all of them together, if the kernel can.
  std::optional<int64_t> rows_to_sweep;
};

/// For features and scores of `dtype`, float32 or float64. There are no tables if its keys have too few bits to link
/// that many nodes. Links that lead nowhere or in a circle are refused.
std::optional<ForestTables> forest_tables(const Ensemble& ensemble, int64_t features, DType dtype);

/// The scores [rows, targets] of `x` [rows, features], in its type: float32 or float64. A target without a score is 0.
Value forest(Value x, const Ensemble& ensemble);

} // namespace ingot::translator
