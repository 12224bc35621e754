// Names the instruction set of this build. Define INGOT_SCALAR to do without vectors and xsimd.
#pragma once

#if defined(INGOT_SCALAR)
#define INGOT_ISA scalar
#define INGOT_LANES 1
#elif defined(__AVX512F__) && defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#define INGOT_ISA avx512
#define INGOT_LANES 16
#elif defined(__AVX2__) && defined(__FMA__)
#define INGOT_ISA avx2
#define INGOT_LANES 8
#elif defined(__SSE2__) || defined(_M_X64)
#define INGOT_ISA sse2
#define INGOT_LANES 4
#elif defined(__aarch64__)
#define INGOT_ISA neon
#define INGOT_LANES 4
#else
#define INGOT_ISA scalar
#define INGOT_LANES 1
#endif
