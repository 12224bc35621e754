// Choosing elements by their values.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// The `k` largest or smallest along `axis`, best first, and their int64 positions. Of equal elements the earlier wins,
/// and NaN is the largest number.
Values top_k(Value x, const Dim& k, int64_t axis, bool largest = true);

/// The first `count` entries of `buffer` hold a result whose size depends on the data. If the count exceeds the buffer,
/// the entries that fit are there, and measuring it gives the Status.
struct Counted {
  Value buffer;
  Value count;
};

/// The positions of the true elements of a vector.
Counted compact(Value mask, int64_t room);

struct Groups {
  Value count;
  Value firsts; ///< The first row of each group, with room for every row.
  Value sizes;  ///< Likewise.
  Value of_rows;
};

/// Groups the equal rows of a matrix, in ascending order or else in the order in which they appear.
Groups unique(Value rows, bool sorted);

/// The operands of ONNX's NonMaxSuppression.
struct Suppression {
  Value boxes;  ///< [images, boxes, 4]
  Value scores; ///< [images, classes, boxes]
  Value limit;  ///< For each image and class.
  Value overlap_threshold;
  Value score_threshold; ///< May be absent.
  bool centered;         ///< Whether a box is a centre and sizes, rather than two corners.
};

/// Rows of (image, class, box).
Counted suppress_non_maxima(const Suppression& operands, int64_t room);

} // namespace ingot::translator
