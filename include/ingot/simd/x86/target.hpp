// x86, with SSE2, AVX2 or AVX-512.
//
// The rest of this folder reads the INGOT_X86_ macros, not the compiler's: a build of builds.hpp has more instructions
// than the compiler's flags say, and MSVC names few of them.
#ifndef INGOT_SIMD_X86_TARGET_HPP
#define INGOT_SIMD_X86_TARGET_HPP

#include "ingot/simd/builds.hpp"
#include "ingot/simd/features.hpp"

#if !defined(INGOT_BUILD)
#define INGOT_X86_BUILD 0
#else
#define INGOT_X86_BUILD INGOT_BUILD
#if INGOT_BUILD == INGOT_BUILD_AVX2
#define INGOT_X86_BUILD_FEATURES "avx2,fma,f16c,bmi,bmi2"
#elif INGOT_BUILD == INGOT_BUILD_AVX_VNNI
#define INGOT_X86_BUILD_FEATURES "avx2,fma,f16c,bmi,bmi2,avxvnni"
#elif INGOT_BUILD == INGOT_BUILD_AVX512
#define INGOT_X86_BUILD_FEATURES "avx2,fma,f16c,bmi,bmi2,avx512f,avx512cd,avx512dq,avx512bw,avx512vl"
#elif INGOT_BUILD == INGOT_BUILD_AVX512_VNNI
#define INGOT_X86_BUILD_FEATURES "avx2,fma,f16c,bmi,bmi2,avx512f,avx512cd,avx512dq,avx512bw,avx512vl,avx512vnni"
#else
#define INGOT_X86_BUILD_FEATURES                                                                                       \
  "avx2,fma,f16c,bmi,bmi2,avx512f,avx512cd,avx512dq,avx512bw,avx512vl,avx512vnni,avx512bf16"
#endif
#endif

// MSVC's /arch:AVX2 includes FMA and F16C, and defines no macro for them.
#if (defined(_MSC_VER) && !defined(__clang__) && defined(__AVX2__)) || INGOT_X86_BUILD >= INGOT_BUILD_AVX2
#define INGOT_X86_V3 1
#else
#define INGOT_X86_V3 0
#endif

#define INGOT_X86_AVX (INGOT_DETAIL_IS_SET(__AVX__) || INGOT_X86_V3)
#define INGOT_X86_F16C (INGOT_DETAIL_IS_SET(__F16C__) || INGOT_X86_V3)
#define INGOT_X86_AVX_VNNI (INGOT_DETAIL_IS_SET(__AVXVNNI__) || INGOT_X86_BUILD == INGOT_BUILD_AVX_VNNI)
#define INGOT_X86_AVX512_VBMI INGOT_DETAIL_IS_SET(__AVX512VBMI__)
#define INGOT_X86_AVX512_VNNI                                                                                          \
  ((INGOT_DETAIL_IS_SET(__AVX512VNNI__) && INGOT_DETAIL_IS_SET(__AVX512VL__)) ||                                       \
   INGOT_X86_BUILD >= INGOT_BUILD_AVX512_VNNI)
#define INGOT_X86_AVX512_BF16 (INGOT_DETAIL_IS_SET(__AVX512BF16__) || INGOT_X86_BUILD >= INGOT_BUILD_AVX512_BF16)

// A standalone folder for a microcontroller leaves these headers out.
#if !defined(INGOT_SCALAR) && (defined(__SSE2__) || defined(_M_X64)) && __has_include("floats.hpp")
#define INGOT_SIMD_FLOATS "x86/floats.hpp"
#define INGOT_SIMD_INTEGERS "x86/integers.hpp"
#define INGOT_SIMD_BYTES "x86/bytes.hpp"
#if (defined(__AVX512F__) && defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)) ||               \
    INGOT_X86_BUILD >= INGOT_BUILD_AVX512
#define INGOT_ISA avx512
#define INGOT_LANES 16
#elif (defined(__AVX2__) && defined(__FMA__)) || INGOT_X86_V3
#define INGOT_ISA avx2
#define INGOT_LANES 8
#else
#define INGOT_ISA sse2
#define INGOT_LANES 4
#endif
#endif

// clang-format off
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
                      __EGPR__, __NDD__, __NF__, __CCMP__, __CF__, __PUSH2POP2__, __PPX__, __ZU__),                      \
  )
// clang-format on

#endif
