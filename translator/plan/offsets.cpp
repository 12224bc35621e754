#include "plan/offsets.hpp"

#include <algorithm>
#include <numeric>

namespace ingot::translator {
namespace {

struct Block {
  Buffer* buffer;
  int64_t bytes;
  /// The blocks that are in use at the same time.
  std::vector<size_t> rivals{};
};

struct Packing {
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
  size_t highest = 0;
};

/// In the order of their first use.
std::vector<Block> find_blocks(Plan& plan, int64_t alignment) {
  std::vector<Block> blocks;
  std::vector<bool> seen(plan.buffers.size());
  for (size_t time = 0; time < plan.steps.size(); ++time) {
    const auto use = [&](size_t index) {
      Buffer& buffer = plan.buffers[index];
      buffer.last_step = time;
      if (seen[index] || buffer.kind != Buffer::Kind::workspace) return;
      seen[index] = true;
      buffer.first_step = time;
      blocks.push_back({&buffer, (buffer.bytes + alignment - 1) / alignment * alignment});
    };
    const Step& step = plan.steps[time];
    for (const Place& place : step.inputs) use(place.buffer);
    for (const Place& place : step.outputs) use(place.buffer);
    if (step.scratch) use(*step.scratch);
  }
  return blocks;
}

/// Gives the most bytes that are in use at one time.
int64_t find_rivals(std::vector<Block>& blocks) {
  int64_t peak = 0;
  std::vector<size_t> live;
  for (size_t i = 0; i < blocks.size(); ++i) {
    std::erase_if(live, [&](size_t other) { return blocks[other].buffer->last_step < blocks[i].buffer->first_step; });
    blocks[i].rivals = live;
    int64_t bytes = blocks[i].bytes;
    for (const size_t other : live) {
      blocks[other].rivals.push_back(i);
      bytes += blocks[other].bytes;
    }
    live.push_back(i);
    peak = std::max(peak, bytes);
  }
  return peak;
}

/// Puts each block in turn at the lowest offset where it fits.
Packing pack(const std::vector<Block>& blocks, const std::vector<size_t>& order) {
  Packing packing{std::vector<int64_t>(blocks.size(), -1)};
  std::vector<std::pair<int64_t, int64_t>> taken;
  for (const size_t i : order) {
    taken.clear();
    for (const size_t rival : blocks[i].rivals) {
      if (packing.offsets[rival] >= 0)
        taken.emplace_back(packing.offsets[rival], packing.offsets[rival] + blocks[rival].bytes);
    }
    std::sort(taken.begin(), taken.end());
    int64_t offset = 0;
    for (const auto& [start, end] : taken) {
      if (offset + blocks[i].bytes <= start) break;
      offset = std::max(offset, end);
    }
    packing.offsets[i] = offset;
    if (offset + blocks[i].bytes > packing.bytes) {
      packing.bytes = offset + blocks[i].bytes;
      packing.highest = i;
    }
  }
  return packing;
}

/// Starts with the largest blocks. The one that ends up on top was served too late, so it goes first in the next try.
Packing search(const std::vector<Block>& blocks, int64_t ideal) {
  constexpr int64_t most_tries = 200;
  constexpr int64_t effort = 2'000'000;
  const int64_t work = std::transform_reduce(blocks.begin(), blocks.end(), int64_t{1}, std::plus<>(),
                                             [](const Block& block) { return 1 + std::ssize(block.rivals); });
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return blocks[a].bytes > blocks[b].bytes; });

  Packing latest = pack(blocks, order);
  Packing best = latest;
  for (int64_t tries = std::min(most_tries, effort / work); tries > 0 && best.bytes > ideal; --tries) {
    const auto highest = std::find(order.begin(), order.end(), latest.highest);
    std::rotate(order.begin(), highest, highest + 1);
    latest = pack(blocks, order);
    if (latest.bytes < best.bytes) best = latest;
  }
  return best;
}

} // namespace

void assign_offsets(Plan& plan, int64_t alignment) {
  std::vector<Block> blocks = find_blocks(plan, alignment);
  plan.peak_live_bytes = find_rivals(blocks);
  const Packing packing = search(blocks, plan.peak_live_bytes);
  for (size_t i = 0; i < blocks.size(); ++i) blocks[i].buffer->offset = packing.offsets[i];
  plan.workspace_bytes = packing.bytes;
}

} // namespace ingot::translator
