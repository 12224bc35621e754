// Which way a kernel walks an axis.
#pragma once

#include "ingot/core/config.hpp"

namespace ingot {
inline namespace INGOT_ABI {

enum class Direction { forward, reverse };

} // namespace INGOT_ABI
} // namespace ingot
