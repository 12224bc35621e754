// Internal: in code for a shared library, keeps all that INGOT_ABI and INGOT_ABI_TAG mark from here on
// out of the exports.
//
// GCC warns of a class that has a member of a hidden type, so the types that callers keep stand in INGOT_ABI_NAME,
// which is the same namespace without the attribute.
#pragma once

#include "ingot/core/config.hpp"
#include "ingot/core/visibility.hpp"

#if defined(__GNUC__) && defined(__PIC__) && !defined(__PIE__)
#undef INGOT_ABI
#define INGOT_ABI INGOT_ABI_NAME INGOT_UNEXPORTED
#undef INGOT_ABI_TAG
#define INGOT_ABI_TAG INGOT_UNEXPORTED INGOT_DETAIL_TAG(INGOT_ABI_NAME)
#endif
