// Spells the optional instructions that the compiler may use as one token of hexadecimal digits. A compiler uses them
// in any code, not only in intrinsics, so two builds may share a function only if they agree on all. Instructions that
// only an intrinsic reaches, such as those for cryptography, are left out.
#pragma once

// 1 if `macro` is defined as 1, and otherwise 0: only then does the pasted name expand, and add an argument.
#define INGOT_DETAIL_IS_SET(macro) INGOT_DETAIL_IS_ONE(macro)
#define INGOT_DETAIL_IS_ONE(value) INGOT_DETAIL_SECOND((INGOT_DETAIL_COMMA_IF_##value 1, 0, ~))
#define INGOT_DETAIL_COMMA_IF_1 ~,
#define INGOT_DETAIL_SECOND(list) INGOT_DETAIL_SECOND_OF list
#define INGOT_DETAIL_SECOND_OF(first, second, ...) second

#define INGOT_DETAIL_PASTE(a, b, c, d, e) INGOT_DETAIL_PASTE_EXPANDED(a, b, c, d, e)
#define INGOT_DETAIL_PASTE_EXPANDED(a, b, c, d, e) a##b##c##d##e

#define INGOT_DETAIL_DIGIT(a, b, c, d)                                                                                 \
  INGOT_DETAIL_PASTE(INGOT_DETAIL_HEX_, INGOT_DETAIL_IS_SET(a), INGOT_DETAIL_IS_SET(b), INGOT_DETAIL_IS_SET(c),        \
                     INGOT_DETAIL_IS_SET(d))
#define INGOT_DETAIL_HEX_0000 0
#define INGOT_DETAIL_HEX_0001 1
#define INGOT_DETAIL_HEX_0010 2
#define INGOT_DETAIL_HEX_0011 3
#define INGOT_DETAIL_HEX_0100 4
#define INGOT_DETAIL_HEX_0101 5
#define INGOT_DETAIL_HEX_0110 6
#define INGOT_DETAIL_HEX_0111 7
#define INGOT_DETAIL_HEX_1000 8
#define INGOT_DETAIL_HEX_1001 9
#define INGOT_DETAIL_HEX_1010 a
#define INGOT_DETAIL_HEX_1011 b
#define INGOT_DETAIL_HEX_1100 c
#define INGOT_DETAIL_HEX_1101 d
#define INGOT_DETAIL_HEX_1110 e
#define INGOT_DETAIL_HEX_1111 f

// Twenty macros make five digits.
#define INGOT_DETAIL_DIGITS(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)                                \
  INGOT_DETAIL_PASTE(INGOT_DETAIL_DIGIT(a, b, c, d), INGOT_DETAIL_DIGIT(e, f, g, h), INGOT_DETAIL_DIGIT(i, j, k, l),   \
                     INGOT_DETAIL_DIGIT(m, n, o, p), INGOT_DETAIL_DIGIT(q, r, s, t))

// Macros that hold a version or a mask go in as they are.
// clang-format off
#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64)

#define INGOT_FEATURES INGOT_DETAIL_PASTE(_,                                                                           \
  INGOT_DETAIL_DIGITS(__SSE__, __SSE2__, __SSE3__, __SSSE3__, __SSE4_1__, __SSE4_2__, __SSE4A__, __POPCNT__,           \
                      __AVX__, __AVX2__, __FMA__, __F16C__, __BMI__, __BMI2__, __LZCNT__, __MOVBE__,                   \
                      __FMA4__, __XOP__, __TBM__, __LAHF_SAHF__),                                                      \
  INGOT_DETAIL_DIGITS(__AVX512F__, __AVX512CD__, __AVX512DQ__, __AVX512BW__, __AVX512VL__, __AVX512VNNI__,             \
                      __AVX512VBMI__, __AVX512VBMI2__, __AVX512IFMA__, __AVX512BITALG__, __AVX512VPOPCNTDQ__,          \
                      __AVX512BF16__, __AVX512FP16__, __AVX512ER__, __AVX5124FMAPS__, __AVX5124VNNIW__,                \
                      __AVX10_1__, __AVX10_2__, __EVEX512__, __APX_F__),                                               \
  INGOT_DETAIL_DIGITS(__AVXVNNI__, __AVXVNNIINT8__, __AVXVNNIINT16__, __AVXIFMA__, __AVXNECONVERT__, __GFNI__,         \
                      __ADX__, __PRFCHW__, __PREFETCHWT1__, __MOVRS__, __PCLMUL__, __3dNOW__,                          \
                      __EGPR__, __NDD__, __NF__, __CCMP__, __CF__, __PUSH2POP2__, __PPX__, __ZU__), )

#elif defined(__aarch64__)

#define INGOT_FEATURES INGOT_DETAIL_PASTE(_,                                                                           \
  INGOT_DETAIL_DIGITS(__ARM_NEON, __ARM_FEATURE_DOTPROD, __ARM_FEATURE_MATMUL_INT8, __ARM_FEATURE_QRDMX,               \
                      __ARM_FEATURE_FP16_SCALAR_ARITHMETIC, __ARM_FEATURE_FP16_VECTOR_ARITHMETIC,                      \
                      __ARM_FEATURE_FP16_FML, __ARM_FEATURE_BF16_VECTOR_ARITHMETIC, __ARM_FEATURE_COMPLEX,             \
                      __ARM_FEATURE_FRINT, __ARM_FEATURE_SHA3, __ARM_FEATURE_CRC32, __ARM_FEATURE_ATOMICS,             \
                      __ARM_FEATURE_PAUTH, __ARM_FEATURE_MOPS, __ARM_FEATURE_CSSC, __ARM_FEATURE_SVE,                  \
                      __ARM_FEATURE_SVE2, __ARM_FEATURE_SVE2p1, __ARM_FEATURE_FAMINMAX),                               \
  INGOT_DETAIL_RCPC, _, INGOT_DETAIL_SVE_BITS)
#if defined(__ARM_FEATURE_RCPC)
#define INGOT_DETAIL_RCPC __ARM_FEATURE_RCPC
#else
#define INGOT_DETAIL_RCPC 0
#endif
#if defined(__ARM_FEATURE_SVE_BITS)
#define INGOT_DETAIL_SVE_BITS __ARM_FEATURE_SVE_BITS
#else
#define INGOT_DETAIL_SVE_BITS 0
#endif

#elif defined(__arm__)

#define INGOT_FEATURES INGOT_DETAIL_PASTE(_,                                                                           \
  INGOT_DETAIL_DIGITS(__thumb__, __thumb2__, __ARM_NEON, __ARM_FEATURE_DSP, __ARM_FEATURE_SIMD32, __ARM_FEATURE_SAT,   \
                      __ARM_FEATURE_CLZ, __ARM_FEATURE_IDIV, __ARM_FEATURE_UNALIGNED, __ARM_FEATURE_FMA,               \
                      __ARM_FEATURE_DIRECTED_ROUNDING, __ARM_FEATURE_NUMERIC_MAXMIN, __ARM_FEATURE_QRDMX,              \
                      __ARM_FEATURE_DOTPROD, __ARM_FEATURE_MATMUL_INT8, __ARM_FEATURE_COMPLEX,                         \
                      __ARM_FEATURE_FP16_SCALAR_ARITHMETIC, __ARM_FEATURE_FP16_VECTOR_ARITHMETIC,                      \
                      __ARM_FEATURE_FP16_FML, __ARM_FEATURE_BF16_VECTOR_ARITHMETIC),                                   \
  __ARM_ARCH, INGOT_DETAIL_FP, INGOT_DETAIL_MVE)
#if defined(__ARM_FP)
#define INGOT_DETAIL_FP __ARM_FP
#else
#define INGOT_DETAIL_FP 0
#endif
#if defined(__ARM_FEATURE_MVE)
#define INGOT_DETAIL_MVE __ARM_FEATURE_MVE
#else
#define INGOT_DETAIL_MVE 0
#endif

#elif defined(__riscv)

// Each macro holds a version. One that is not defined leaves its own name, which serves as well.
#define INGOT_FEATURES INGOT_DETAIL_PASTE(_,                                                                           \
  INGOT_DETAIL_PASTE(__riscv_mul, __riscv_div, __riscv_flen, __riscv_compressed, __riscv_v_min_vlen),                  \
  INGOT_DETAIL_PASTE(__riscv_v_elen_fp, __riscv_zba, __riscv_zbb, __riscv_zbs, __riscv_zicond),                        \
  INGOT_DETAIL_PASTE(__riscv_zfa, __riscv_zfhmin, __riscv_zvfhmin, __riscv_zvbb, __riscv_zcb), __riscv_zcmp)

#elif defined(__wasm__)

#define INGOT_FEATURES INGOT_DETAIL_PASTE(_,                                                                           \
  INGOT_DETAIL_DIGIT(__wasm_simd128__, __wasm_relaxed_simd__, __wasm_bulk_memory__, __wasm_nontrapping_fptoint__), , , )

#else
#define INGOT_FEATURES
#endif
// clang-format on
