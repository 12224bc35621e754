// Internal: ways for generated code to hold megabytes of weights without the compiler parsing them as numbers.
#pragma once

#include <math.h> // Weights may be written as INFINITY or NAN.

#include "ingot/core/meta.hpp"
#include "ingot/core/visibility.hpp"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#define INGOT_REQUIRE_LITTLE_ENDIAN static_assert(false, "this model's weights need a little-endian target")
#else
#define INGOT_REQUIRE_LITTLE_ENDIAN static_assert(true)
#endif

// Define INGOT_WEIGHTS_SECTION as a string, such as ".external_flash", to put all weights in that ELF section.
#if defined(INGOT_WEIGHTS_SECTION)
#define INGOT_WEIGHTS INGOT_UNEXPORTED __attribute__((section(INGOT_WEIGHTS_SECTION)))
#define INGOT_SECTION_OF(symbol) INGOT_WEIGHTS_SECTION
#else
#define INGOT_WEIGHTS INGOT_UNEXPORTED
#define INGOT_SECTION_OF(symbol) ".rodata." #symbol
#endif

// Assembler text that defines `symbol` as the data between the two. Many source files may do so: the linker keeps one.
// clang-format off
#if defined(__GNUC__) && defined(__ELF__)
#define INGOT_CAN_EMBED
#define INGOT_BEGIN_DATA(symbol, bytes)                                             \
  ".ifndef " #symbol "\n"                                                           \
  ".pushsection " INGOT_SECTION_OF(symbol) ",\"aG\",%progbits," #symbol ",comdat\n" \
  ".weak " #symbol "\n"                                                             \
  ".hidden " #symbol "\n"                                                           \
  ".type " #symbol ",%object\n"                                                     \
  ".size " #symbol "," #bytes "\n"                                                  \
  ".balign 64\n"                                                                    \
  #symbol ":\n"
#elif defined(__GNUC__) && defined(__APPLE__)
#define INGOT_CAN_EMBED
#define INGOT_BEGIN_DATA(symbol, bytes) \
  ".ifndef _" #symbol "\n"              \
  ".pushsection __TEXT,__const\n"       \
  ".globl _" #symbol "\n"               \
  ".weak_definition _" #symbol "\n"     \
  ".private_extern _" #symbol "\n"      \
  ".balign 64\n"                        \
  "_" #symbol ":\n"
#endif
#define INGOT_END_DATA ".popsection\n.endif\n"

// Says `advice` if nothing lies between two labels. LLVM's assembler cannot tell, but quotes the line that failed.
#if defined(__ELF__) && !defined(__clang__)
#define INGOT_ADVISE_IF_EMPTY(from, to, advice) ".if " to " - " from " == 0\n.error \"" advice "\"\n.endif\n"
#else
#define INGOT_ADVISE_IF_EMPTY(from, to, advice)
#endif

// Defines `symbol` as the first `bytes` bytes of a file whose last byte must lie at offset `last`. An assembler can
// tell nothing about a file but its length: for any other, one of the two .org would move backwards.
#define INGOT_EMBED_FILE(symbol, bytes, path, last, advice)              \
  __asm__(INGOT_BEGIN_DATA(symbol, bytes)                                \
          ".incbin \"" path "\",0," #bytes " /* " advice " */\n"         \
          #symbol "_last:\n"                                             \
          ".incbin \"" path "\"," #last "\n"                             \
          #symbol "_end:\n"                                              \
          INGOT_ADVISE_IF_EMPTY(#symbol "_last", #symbol "_end", advice) \
          ".org " #symbol "_last + 1\n"                                  \
          ".org " #symbol "_end\n"                                       \
          INGOT_END_DATA)
// clang-format on

#if defined(__GNUC__)
#define INGOT_BEGIN_LONG_LITERAL                                                                                       \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Woverlength-strings\"")
#define INGOT_END_LONG_LITERAL _Pragma("GCC diagnostic pop")
#else
#define INGOT_BEGIN_LONG_LITERAL
#define INGOT_END_LONG_LITERAL
#endif
