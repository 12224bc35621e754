// The macros with which a target spells INGOT_FEATURES: the optional instructions that the compiler may use, as one
// token. A compiler uses them in any code, not only in intrinsics, so two builds may share a function only if they
// agree on all. Instructions that only an intrinsic reaches, such as those for cryptography, are left out.
// A macro that is 1 or undefined becomes a bit of a hexadecimal digit; a version or a mask goes in as it is.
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
