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
#define INGOT_BEGIN_DATA(symbol, bytes)                                             \
  ".ifndef " #symbol "\n"                                                           \
  ".pushsection " INGOT_SECTION_OF(symbol) ",\"aG\",%progbits," #symbol ",comdat\n" \
  ".weak " #symbol "\n"                                                             \
  ".hidden " #symbol "\n"                                                           \
  ".type " #symbol ",%object\n"                                                     \
  ".size " #symbol "," #bytes "\n"                                                  \
  ".balign 64\n"                                                                    \
  #symbol ":\n"
#define INGOT_END_DATA ".popsection\n.endif\n"
#elif defined(__GNUC__) && defined(__APPLE__)
#define INGOT_BEGIN_DATA(symbol, bytes) \
  ".ifndef _" #symbol "\n"              \
  ".pushsection __TEXT,__const\n"       \
  ".globl _" #symbol "\n"               \
  ".weak_definition _" #symbol "\n"     \
  ".private_extern _" #symbol "\n"      \
  ".balign 64\n"                        \
  "_" #symbol ":\n"
#define INGOT_END_DATA ".popsection\n.endif\n"
#elif defined(__GNUC__) && defined(_WIN64)
#define INGOT_BEGIN_DATA(symbol, bytes)  \
  ".ifndef " #symbol "\n"                \
  ".section .rdata$" #symbol ",\"dr\"\n" \
  ".linkonce discard\n"                  \
  ".globl " #symbol "\n"                 \
  ".balign 64\n"                         \
  #symbol ":\n"
#define INGOT_END_DATA ".text\n.endif\n"
#elif defined(__wasm__)
#define INGOT_BEGIN_DATA(symbol, bytes)     \
  ".ifndef " #symbol "\n"                   \
  ".section .rodata." #symbol ",\"\",@\n"   \
  ".weak " #symbol "\n"                     \
  ".hidden " #symbol "\n"                   \
  ".type " #symbol ",@object\n"             \
  ".size " #symbol "," #bytes "\n"          \
  ".balign 64\n"                            \
  #symbol ":\n"
#define INGOT_END_DATA ".endif\n"
#endif

// A row of weights as text: a string that the zero at its end belongs to, or else lists of bytes. Rows are short enough
// for any compiler. GCC reads them fastest as assembler text.
#if defined(__GNUC__) && defined(__ELF__)
#define INGOT_ASSEMBLES_ROWS
#define INGOT_ROW(text) ".asciz " #text "\n"
#define INGOT_BEGIN_ROW
#define INGOT_BYTES(...) ".byte " #__VA_ARGS__ "\n"
#define INGOT_END_ROW
#else
#define INGOT_ROW(text) text,
#define INGOT_BEGIN_ROW {
#define INGOT_BYTES(...) __VA_ARGS__,
#define INGOT_END_ROW },
#endif

// Says `advice` if nothing lies between two labels. LLVM's assembler cannot tell, but quotes the line that failed.
#if defined(__ELF__) && !defined(__clang__)
#define INGOT_ADVISE_IF_EMPTY(from, to, advice) ".if " to " - " from " == 0\n.error \"" advice "\"\n.endif\n"
#else
#define INGOT_ADVISE_IF_EMPTY(from, to, advice)
#endif

// Link-time optimisation does not see that Apple's symbol is weak, and would find it twice. It ignores a function's text.
#if defined(__APPLE__)
#define INGOT_ASSEMBLE(symbol, text) INGOT_UNEXPORTED __attribute__((used)) inline void symbol##_host() { __asm__(text); } static_assert(true)
#else
#define INGOT_ASSEMBLE(symbol, text) __asm__(text)
#endif

// Defines `symbol` as `bytes` bytes from `start` on of a file whose last byte must lie at offset `last`. An assembler can
// tell nothing about a file but its length: for any other, one of the two .org would move backwards. MSVC has no
// assembler, but the file is also a library that holds the symbol.
#if defined(INGOT_BEGIN_DATA)
#define INGOT_EMBED_FILE(symbol, start, bytes, path, last, advice)          \
  INGOT_ASSEMBLE(symbol, INGOT_BEGIN_DATA(symbol, bytes)                    \
          ".incbin \"" path "\"," #start "," #bytes " /* " advice " */\n"   \
          ".L" #symbol "_last:\n"                                                \
          ".incbin \"" path "\"," #last "\n"                                \
          ".L" #symbol "_end:\n"                                                 \
          INGOT_ADVISE_IF_EMPTY(".L" #symbol "_last", ".L" #symbol "_end", advice)    \
          ".org .L" #symbol "_last + 1\n"                                     \
          ".org .L" #symbol "_end\n"                                          \
          INGOT_END_DATA)
#elif defined(_MSC_VER) && defined(_WIN64)
#define INGOT_EMBED_FILE(symbol, start, bytes, path, last, advice) __pragma(comment(linker, "/DEFAULTLIB:\"" path "\"")) static_assert(true)
#endif
// clang-format on

#if defined(__GNUC__)
#define INGOT_BEGIN_LONG_LITERAL                                                                                       \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Woverlength-strings\"")
#define INGOT_END_LONG_LITERAL _Pragma("GCC diagnostic pop")
#else
#define INGOT_BEGIN_LONG_LITERAL
#define INGOT_END_LONG_LITERAL
#endif
