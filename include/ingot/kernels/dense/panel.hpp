// The panels in which weights of every type are packed. The translator reads this too.
#ifndef INGOT_KERNELS_DENSE_PANEL_HPP
#define INGOT_KERNELS_DENSE_PANEL_HPP

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// The columns, or output channels, in one panel. Every vector width divides it, so one packing serves them all.
inline constexpr Index panel_width = 16;

} // namespace INGOT_ABI
} // namespace ingot

#endif
