// Internal: ways for generated code to hold megabytes of weights without the compiler parsing them as numbers.
#pragma once

#include <math.h> // Weights may be written as INFINITY or NAN.

#include "ingot/core/meta.hpp"

// Define INGOT_WEIGHTS_SECTION as a string, such as ".external_flash", to put all weights in that ELF section.
#if defined(INGOT_WEIGHTS_SECTION)
#define INGOT_WEIGHTS __attribute__((section(INGOT_WEIGHTS_SECTION)))
#define INGOT_SECTION_OF(symbol) INGOT_WEIGHTS_SECTION
#else
#define INGOT_WEIGHTS
#define INGOT_SECTION_OF(symbol) ".rodata." #symbol
#endif

// INGOT_EMBED defines `symbol` as the first `bytes` bytes of a file. Many source files may do so: the linker keeps one.
#if defined(__GNUC__) && defined(__ELF__)
#define INGOT_CAN_EMBED
#define INGOT_EMBED(symbol, bytes, path)                                                                               \
  __asm__(".ifndef " #symbol "\n"                                                                                      \
          ".pushsection " INGOT_SECTION_OF(symbol) ",\"aG\",%progbits," #symbol ",comdat\n"                            \
                                                   ".weak " #symbol "\n"                                               \
                                                   ".type " #symbol ",%object\n"                                       \
                                                   ".size " #symbol "," #bytes "\n"                                    \
                                                   ".balign 64\n" #symbol ":\n"                                        \
                                                   ".incbin \"" path "\",0," #bytes "\n"                               \
                                                   ".popsection\n"                                                     \
                                                   ".endif\n")
#elif defined(__GNUC__) && defined(__APPLE__)
#define INGOT_CAN_EMBED
#define INGOT_EMBED(symbol, bytes, path)                                                                               \
  __asm__(".pushsection __TEXT,__const\n"                                                                              \
          ".globl _" #symbol "\n"                                                                                      \
          ".weak_definition _" #symbol "\n"                                                                            \
          ".balign 64\n_" #symbol ":\n"                                                                                \
          ".incbin \"" path "\",0," #bytes "\n"                                                                        \
          ".popsection\n")
#else
#define INGOT_EMBED(symbol, bytes, path)                                                                               \
  static_assert(false, "this compiler cannot include a binary file; translate the model with --weights source")
#endif

#if defined(__GNUC__)
#define INGOT_BEGIN_LONG_LITERAL                                                                                       \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Woverlength-strings\"")
#define INGOT_END_LONG_LITERAL _Pragma("GCC diagnostic pop")
#else
#define INGOT_BEGIN_LONG_LITERAL
#define INGOT_END_LONG_LITERAL
#endif
