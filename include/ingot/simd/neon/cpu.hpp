// Internal: what an AArch64 processor can run under Linux. Include ingot/simd/dispatch.hpp instead.
#pragma once

#include "ingot/core/meta.hpp"

// <sys/auxv.h> would bring thousands of ELF's macros into the user's file.
extern "C" unsigned long ingot_getauxval(unsigned long) __asm__("getauxval");

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

/// A bit for each build.
inline uint32_t detect_builds() {
  constexpr int at_hwcap = 16, hwcap_asimddp = 20;
  return uint32_t(ingot_getauxval(at_hwcap) >> hwcap_asimddp & 1U) << INGOT_BUILD_DOTPROD;
}

} // namespace simd

} // namespace INGOT_ABI
} // namespace ingot
