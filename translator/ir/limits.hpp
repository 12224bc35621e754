// Bounds on what the translator attempts, set above real use so that a broken file is refused quickly.
#pragma once

#include <cstdint>

namespace ingot::translator::limits {

constexpr int64_t rank = 16;
/// Primitives in one graph.
constexpr int64_t nodes = 500'000;
/// Bodies and functions inside one another.
constexpr int64_t nesting = 64;
/// Sizes that an operand of a split lists.
constexpr int64_t listed_parts = 100'000;
/// Different run-time sizes in one split. Each part starts at the sum of all before it, which is quadratic work.
constexpr int64_t run_time_parts = 1024;
/// Divisions, minima and maxima inside one another in a run-time size.
constexpr int64_t size_depth = 4096;
/// A larger result is computed at run time even if its operands are constant.
constexpr int64_t folded_bytes = int64_t{1} << 30;
constexpr int64_t folded_multiply_adds = int64_t{1} << 31;
/// In a table that is dense though the file lists only a few of its entries.
constexpr int64_t table_entries = int64_t{1} << 26;
/// The tables of a transform grow with its length.
constexpr int64_t fourier_length = int64_t{1} << 24;
/// All that folding may make while importing: a fixed amount, and more for a file with many weights.
constexpr int64_t folding_allowance = int64_t{5} << 28;
constexpr int64_t folding_per_weight_byte = 8;
constexpr int64_t workspace_bytes = int64_t{1} << 36;
/// A streamed model is imported for clips of at least this length, so no unpadded window may be longer.
constexpr int64_t clip_steps = int64_t{1} << 15;
constexpr int64_t block_steps = int64_t{1} << 18;
/// The keys that a mask of streamed attention may show a query, before its own step and after it.
constexpr int64_t attended_past = 1024;
constexpr int64_t attended_future = 128;
/// A string element, with its terminating zero.
constexpr int64_t string_bytes = 128;

} // namespace ingot::translator::limits
