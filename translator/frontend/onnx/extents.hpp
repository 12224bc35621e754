// Extents of a node's outputs that only the data can tell.
#pragma once

#include "frontend/onnx/call.hpp"

namespace ingot::translator {

/// An axis of one of the node's outputs.
struct OutputAxis {
  size_t output;
  int64_t axis;
};

/// The most elements that the axis may have. `derived` is a bound that follows from the operands' shapes. Without any
/// bound, the error names the flags that give one; `operand` is the input that decides the extent.
int64_t extent_bound(const Call& c, OutputAxis where, std::optional<int64_t> derived, size_t operand);

/// The whole number in `size` as the extent of the axis: what is known of it now, or else a new size with that bound.
Dim output_extent(const Call& c, Value size, OutputAxis where, std::optional<int64_t> derived, size_t operand);

/// How many parts the sizes in an operand ask of a split, which must be within the limit.
int64_t part_count(const Call& c, size_t operand);

// The parts of extent_bound(), for rules that weigh them differently.

/// What --bound says of the axis.
std::optional<int64_t> chosen_bound(const Call& c, OutputAxis where);
/// What the file says of it.
std::optional<int64_t> declared_extent(const Call& c, OutputAxis where);
/// Records that the output needs a bound, and gives a stand-in with which the import goes on to find the others.
/// `other_cure` is another flag that would help, if there is one.
int64_t ask_for_bound(const Call& c, size_t output, size_t operand, const std::string& other_cure = "");

const std::string& output_name(const Call& c, size_t output);

struct Importer;
/// Fails if any bound was asked for, and names them all.
void refuse_missing_bounds(const Importer& importer);
/// After the import: refuses a --bound that nothing used, and points out a derived bound that costs much memory.
void review_bounds(Importer& importer);

} // namespace ingot::translator
