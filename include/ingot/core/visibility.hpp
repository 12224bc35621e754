// Internal: keeps a symbol out of a shared library's exports, where another library's could take its place. An exported
// inline constant would also be a unique symbol, with which the loader never unloads the library.
#pragma once

#include "ingot/core/config.hpp"

#if defined(__GNUC__) && (defined(__ELF__) || defined(__APPLE__))
#define INGOT_UNEXPORTED __attribute__((visibility("hidden")))
#else
#define INGOT_UNEXPORTED
#endif

// What INGOT_ABI is before api/hide_kernels.hpp adds that attribute to it.
#define INGOT_ABI_NAME INGOT_DETAIL_PASTE(v0_2_, INGOT_ISA, INGOT_FEATURES, INGOT_DETAIL_MATH, )
