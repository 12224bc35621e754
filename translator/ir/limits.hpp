// Bounds on what the translator attempts, set above real use so that a broken file is refused quickly.
#pragma once

#include <cstdint>

namespace ingot::translator::limits {

constexpr int64_t rank = 16;
/// Primitives in one graph.
constexpr int64_t nodes = 2'000'000;
/// Bodies and functions inside one another.
constexpr int64_t nesting = 64;
/// A larger result is computed at run time even if its operands are constant.
constexpr int64_t folded_bytes = int64_t{1} << 30;
constexpr int64_t workspace_bytes = int64_t{1} << 36;
/// A string element, with its terminating zero.
constexpr int64_t string_bytes = 128;

} // namespace ingot::translator::limits
