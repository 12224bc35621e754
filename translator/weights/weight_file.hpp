// The parts of a weight file, of any version. docs/weights.md gives the format.
#pragma once

#include <cstdint>
#include <string>

namespace ingot::translator {

/// Refers to the bytes of a file.
struct WeightFile {
  uint64_t version;
  uint64_t fingerprint;
  /// What generated code reads.
  std::string_view packed;
  /// The second part, for parse_model_tensors(). Empty in version 1 and in a stripped file.
  std::string_view model_tensors;
};

/// Whether the bytes start as a weight file of any version does.
bool is_weight_file(std::string_view bytes);

/// Checks both parts. The Error for a bad file says what "it" is.
WeightFile parse_weight_file(std::string_view bytes);

/// A stripped file of today's version.
std::string weight_file(uint64_t fingerprint, std::string packed);

/// Adds the second part to a stripped file.
void append_model_tensors(std::string& file, std::string_view model_tensors);

} // namespace ingot::translator
