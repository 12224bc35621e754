// The list of targets. Define INGOT_SCALAR to do without vectors and assembly.
//
// A target is a folder. Its target.hpp defines those of these that it has, and scalar/ supplies the others:
//   INGOT_FEATURES           see features.hpp
//   INGOT_ISA, INGOT_LANES   the name of the vector unit, and the floats in one of its registers
//   INGOT_SIMD_FLOATS        "FOLDER/floats.hpp", which vec.hpp builds on
//   INGOT_SIMD_INTEGERS      "FOLDER/integers.hpp", which integers.hpp builds on
//   INGOT_SIMD_BYTES         "FOLDER/bytes.hpp", which bytes.hpp builds on
//   INGOT_SIMD_MICRO         "FOLDER/micro.hpp", which micro.hpp builds on
#ifndef INGOT_SIMD_TARGET_HPP
#define INGOT_SIMD_TARGET_HPP

#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64)
#include "ingot/simd/x86/target.hpp"
#elif defined(__aarch64__)
#include "ingot/simd/neon/target.hpp"
#elif defined(__arm__)
#include "ingot/simd/cortex_m/target.hpp"
#include "ingot/simd/neon/target.hpp"
#elif defined(__wasm__)
#include "ingot/simd/wasm/target.hpp"
#endif

#include "ingot/simd/scalar/target.hpp"

#endif
