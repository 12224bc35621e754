// Estimates a Cortex-M4's cycles, by weighing each instruction that QEMU executes with Arm's documented timing.
#pragma once

#include "run/board.hpp"

namespace ingot::translator {

/// For memory without wait states. The least has every load that can overlap the one before it do so.
struct Cycles {
  int64_t least = 0;
  int64_t most = 0;
};

/// Following a run is slow, so longer ones get no estimate.
constexpr int64_t most_followed_instructions = 200'000'000;

/// Of each layer, in the first run of an image of a traced model.
std::vector<Cycles> estimate_cycles(const Board& board, const std::filesystem::path& image, size_t layer_count);

} // namespace ingot::translator
