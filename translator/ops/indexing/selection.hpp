// Choosing elements by their values.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

enum class Best : uint8_t { largest, smallest };

/// The `k` largest or smallest along `axis`, best first, and their int64 positions. Of equal elements the earlier wins,
/// and NaN is the largest number.
Values top_k(Value x, const Dim& k, int64_t axis, Best best);

/// The first `count` entries of `buffer` hold a result whose size depends on the data. If the count exceeds the buffer,
/// the entries that fit are there, and measuring it gives the Status.
struct Counted {
  Value buffer;
  Value count;
};

/// The positions of the true elements of a vector.
Counted nonzero(Value mask, int64_t room);

struct Groups {
  Value count;
  Value firsts; ///< The first row of each group, with room for every row.
  Value sizes;  ///< Likewise.
  Value of_rows;
};

enum class GroupOrder : uint8_t { ascending, first_seen };

/// Groups the equal rows of a matrix.
Groups unique(Value rows, GroupOrder order);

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
