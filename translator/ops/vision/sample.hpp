// Reading channels-last images at places that the data chooses. Coordinates count pixels.
#pragma once

#include "ops/indexing/pad.hpp"

namespace ingot::translator {

/// Numbered by how many pixels each reads along an axis.
enum class Interpolation : uint8_t { nearest = 1, linear = 2, cubic = 4 };

/// From [batch, space..., channels] at [batch, points, coordinates] to [batch, points, channels]. The last axis of
/// space is the first coordinate. Constant padding is zero.
Value sample(Value images, Value points, Interpolation interpolation, Padding padding);

enum class RegionPooling : uint8_t {
  mean_of_samples,
  max_of_samples, ///< The largest weighted pixel of any sample, as RoiAlign defines it.
  max_of_pixels,  ///< With the corners rounded to pixels that belong to the box.
};

struct RegionGrid {
  RegionPooling pooling;
  int64_t rows;
  int64_t columns;
  int64_t samples = 0; ///< Along each side of a cell; 0 for about one a pixel.
};

/// Pools [count, 4] boxes of (x1, y1, x2, y2), each in the image that `owners` names, to [count, rows, columns,
/// channels].
Value pool_regions(Value images, Value boxes, Value owners, const RegionGrid& grid);

} // namespace ingot::translator
