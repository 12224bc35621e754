// Plain C++, for whatever the processor's own folder leaves out, and for a processor that has no folder.
#ifndef INGOT_SIMD_SCALAR_TARGET_HPP
#define INGOT_SIMD_SCALAR_TARGET_HPP

#include "ingot/simd/features.hpp"

#if !defined(INGOT_ISA)
#define INGOT_ISA scalar
#define INGOT_LANES 1
#define INGOT_SIMD_FLOATS "scalar/floats.hpp"
#define INGOT_SIMD_INTEGERS "scalar/integers.hpp"
#define INGOT_SIMD_BYTES "scalar/bytes.hpp"
#endif

#if !defined(INGOT_SIMD_MICRO)
#define INGOT_SIMD_MICRO "scalar/micro.hpp"
#endif

// clang-format off
#if defined(__riscv)

// Each macro holds a version. One that is not defined leaves its own name, which serves as well.
#define INGOT_FEATURES INGOT_DETAIL_PASTE(_,                                                                           \
  INGOT_DETAIL_PASTE(__riscv_mul, __riscv_div, __riscv_flen, __riscv_compressed, __riscv_v_min_vlen),                  \
  INGOT_DETAIL_PASTE(__riscv_v_elen_fp, __riscv_zba, __riscv_zbb, __riscv_zbs, __riscv_zicond),                        \
  INGOT_DETAIL_PASTE(__riscv_zfa, __riscv_zfhmin, __riscv_zvfhmin, __riscv_zvbb, __riscv_zcb), __riscv_zcmp)

#elif !defined(INGOT_FEATURES)
#define INGOT_FEATURES
#endif
// clang-format on

#endif
