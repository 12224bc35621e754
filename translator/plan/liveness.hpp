// Which blocks of memory are live at each step. Both the order of the layers and the offsets are chosen by this model.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace ingot::translator {

inline int64_t aligned_up(int64_t bytes, int64_t alignment) {
  return bytes + (alignment - bytes % alignment) % alignment;
}

/// How a kernel's output may overlap one of its inputs.
struct Overlap {
  std::optional<int64_t> lead{}; ///< It may start this many bytes before the input, or more.
  bool same_start = false;
  /// Whether it holds over many steps, until either block dies.
  bool is_gradual = false;
};

struct Block {
  int64_t bytes = 0;
  /// By the blocks that its first step reads. Unless it is gradual, each counts only if that block dies in the step.
  std::vector<std::pair<size_t, Overlap>> overlaps{};
};

/// A block is live from the first step that uses it to the last.
struct MemoryUse {
  std::vector<Block> blocks;
  std::vector<std::vector<size_t>> steps; ///< The blocks that each uses.
};

/// The state after some of the steps, which may run in any order.
class Liveness {
public:
  /// Takes a block and the step.
  using Observer = std::function<void(size_t, size_t)>;

  explicit Liveness(const MemoryUse& use);

  /// Reports the blocks that the step brings to life, and then those that die with it.
  void run(size_t step, const Observer& on_start = {}, const Observer& on_end = {});

  int64_t live_bytes() const { return live_bytes_; }
  /// The most during any step so far, with outputs overlapping inputs as far as they may.
  int64_t peak_bytes() const { return peak_bytes_; }

private:
  struct Sharing {
    size_t block;
    size_t other;
    int64_t bytes;
  };

  const MemoryUse* use_;
  std::vector<Sharing> gradual_;
  std::vector<int32_t> uses_left_;
  std::vector<bool> is_live_;
  int64_t live_bytes_ = 0;
  int64_t peak_bytes_ = 0;
};

/// Runs all steps in turn, and gives the peak.
int64_t follow_lifetimes(const MemoryUse& use, const Liveness::Observer& on_start = {},
                         const Liveness::Observer& on_end = {});

} // namespace ingot::translator
