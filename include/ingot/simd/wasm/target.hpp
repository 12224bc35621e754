// WebAssembly, with SIMD128 and perhaps relaxed SIMD.
#pragma once

#include "ingot/simd/features.hpp"

// A standalone folder for a microcontroller leaves these headers out.
#if !defined(INGOT_SCALAR) && defined(__wasm_simd128__) && __has_include("floats.hpp")
#define INGOT_ISA simd128
#define INGOT_LANES 4
#define INGOT_SIMD_FLOATS "wasm/floats.hpp"
#define INGOT_SIMD_INTEGERS "wasm/integers.hpp"
#define INGOT_SIMD_BYTES "wasm/bytes.hpp"
#endif

// clang-format off
#define INGOT_FEATURES INGOT_DETAIL_PASTE(_,                                                                           \
  INGOT_DETAIL_DIGIT(__wasm_simd128__, __wasm_relaxed_simd__, __wasm_bulk_memory__, __wasm_nontrapping_fptoint__), , , )
// clang-format on
