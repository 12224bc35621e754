// Undoes the transform that release 0.1 applied to the filters of Winograd's method.
#pragma once

#include "weights/migration/packed_weights.hpp"

namespace ingot::translator {

/// Splits `packed` as that release's `header` declares it, and recovers the filters to within rounding.
PackedWeights unpack_old_weights(std::string_view header, std::string_view packed);

} // namespace ingot::translator
