// --max-ram
#pragma once

#include "emit/emit.hpp"

namespace ingot::translator {

/// What a run needs beside its stack: the workspace, the state, and the inputs and outputs that have no room in those.
int64_t ram_bytes(const Generated& generated);

/// Fails, naming the layers at the peak, if that is more than Options::max_ram.
void check_ram_limit(const Generated& generated, const Options& options);

} // namespace ingot::translator
