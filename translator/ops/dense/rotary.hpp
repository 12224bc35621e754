// Rotary embeddings that pair each element of a head's first half with that of its second.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// [..., depth] as [..., 2, depth / 2].
Value in_halves(Value x);

/// x * cosines + (-second half, first half) * sines, as one map. All are in_halves(), or broadcast to that.
Value rotate_halves(Value x, Value cosines, Value sines);

} // namespace ingot::translator
