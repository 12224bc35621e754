// Internal: closes what begin_build.hpp opened.
#pragma once

#if INGOT_HAS_X86_BUILDS && defined(__clang__)
#pragma clang attribute pop
#endif
