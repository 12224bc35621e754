// What lowering and planning know of the machine that the code is for.
#pragma once

#include <cstdint>

namespace ingot::translator {

struct Options;

enum class IntegerKernels : uint8_t {
  vector, ///< Padded panels of weights, and float multipliers.
  micro,  ///< Weights without padding, and integer arithmetic alone.
};

struct Target {
  /// Whether weights may grow for speed: padded to whole vectors, or transformed for Winograd's method.
  bool has_room_for_weights;
  /// Whether the least RAM comes before the time that translating takes, and before keeping the caller's inputs.
  bool minimizes_ram;
  /// Whether products may round their factors to bfloat16, and then go twice as fast.
  bool multiplies_bfloat16 = false;
  /// Whether the form of the weights may depend on their values, as it may not for a weight file.
  bool knows_weights = true;
  IntegerKernels integer_kernels;
  /// Of the workspace, and of weights that are at least as large.
  int64_t alignment;
};

Target target_of(const Options& options);

} // namespace ingot::translator
