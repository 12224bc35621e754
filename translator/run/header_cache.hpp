// Precompiles the intrinsics of x86, which take longer to read than a small model takes to compile.
#pragma once

#include "support/process.hpp"

namespace ingot::translator {

/// The flags that make `compile` use the cached header, which is built if need be. There are none for a build without
/// them, or if the user has no cache folder that can be written.
Command precompiled_header_flags(const Command& compile);

} // namespace ingot::translator
