// Internal: what an x86-64 processor can run. Include ingot/simd/dispatch.hpp instead.
#pragma once

#include "ingot/core/meta.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

struct CpuidLeaf {
  uint32_t a, b, c, d;
};

inline CpuidLeaf cpuid(uint32_t number, uint32_t part = 0) {
  CpuidLeaf leaf{};
  __asm__("cpuid" : "=a"(leaf.a), "=b"(leaf.b), "=c"(leaf.c), "=d"(leaf.d) : "a"(number), "c"(part));
  return leaf;
}

/// A bit for each build. The bits that it tests are those of CPUID and XCR0 in Intel's manual.
inline uint32_t detect_builds() {
  const auto has = [](uint32_t word, auto... bits) { return ((word >> bits & 1U) & ...) != 0; };
  constexpr int fma = 12, osxsave = 27, avx = 28, f16c = 29;
  if (cpuid(0).a < 7 || !has(cpuid(1).c, fma, osxsave, avx, f16c)) return 0;
  uint32_t saved = 0;
  __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  const CpuidLeaf features = cpuid(7);
  constexpr int xmm = 1, ymm = 2, bmi = 3, avx2 = 5, bmi2 = 8;
  if (!has(saved, xmm, ymm) || !has(features.b, bmi, avx2, bmi2)) return 0;

  const uint32_t more = features.a >= 1 ? cpuid(7, 1).a : 0;
  constexpr int masks = 5, zmm = 6, upper_zmm = 7, f = 16, dq = 17, cd = 28, bw = 30, vl = 31;
  constexpr int avx_vnni = 4, bf16 = 5, avx512_vnni = 11;
  const bool is_wide = has(saved, masks, zmm, upper_zmm) && has(features.b, f, dq, cd, bw, vl);
  const bool has_dot = is_wide && has(features.c, avx512_vnni);
  return 1U << INGOT_BUILD_AVX2 | uint32_t(has(more, avx_vnni)) << INGOT_BUILD_AVX_VNNI |
         uint32_t(is_wide) << INGOT_BUILD_AVX512 | uint32_t(has_dot) << INGOT_BUILD_AVX512_VNNI |
         uint32_t(has_dot && has(more, bf16)) << INGOT_BUILD_AVX512_BF16;
}

} // namespace simd

} // namespace INGOT_ABI
} // namespace ingot
