// Which way a kernel walks an axis.
#ifndef INGOT_KERNELS_LOOPS_DIRECTION_HPP
#define INGOT_KERNELS_LOOPS_DIRECTION_HPP

#include "ingot/core/config.hpp"

namespace ingot {
inline namespace INGOT_ABI {

enum class Direction { forward, reverse };

} // namespace INGOT_ABI
} // namespace ingot

#endif
