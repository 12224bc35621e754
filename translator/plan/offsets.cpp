#include "plan/offsets.hpp"

#include <algorithm>
#include <numeric>
#include <queue>
#include <set>

namespace ingot::translator {
namespace {

struct Block {
  Buffer* buffer;
  int64_t bytes;
};

/// In the order of their first use.
using Blocks = std::vector<Block>;

struct Packing {
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
  size_t highest = 0;

  void put(size_t block, int64_t offset, int64_t size) {
    offsets[block] = offset;
    if (offset + size <= bytes) return;
    bytes = offset + size;
    highest = block;
  }
};

Blocks find_blocks(Plan& plan, int64_t alignment) {
  Blocks blocks;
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

/// Calls start(i) and end(i) as the blocks come into use and go out of it.
template <class Start, class End> void follow_lifetimes(const Blocks& blocks, Start start, End end) {
  using Ending = std::pair<size_t, size_t>;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> live;
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (; !live.empty() && live.top().first < blocks[i].buffer->first_step; live.pop()) end(live.top().second);
    start(i);
    live.emplace(blocks[i].buffer->last_step, i);
  }
}

struct Load {
  int64_t peak_bytes = 0;
  /// Of blocks that are in use at the same time.
  int64_t pairs = 0;
};

Load load_of(const Blocks& blocks) {
  Load load;
  int64_t count = 0;
  int64_t bytes = 0;
  const auto start = [&](size_t i) {
    load.pairs += count++;
    load.peak_bytes = std::max(load.peak_bytes, bytes += blocks[i].bytes);
  };
  follow_lifetimes(blocks, start, [&](size_t i) {
    --count;
    bytes -= blocks[i].bytes;
  });
  return load;
}

/// For each block, those that are in use at the same time.
using Rivals = std::vector<std::vector<size_t>>;

Rivals find_rivals(const Blocks& blocks) {
  Rivals rivals(blocks.size());
  std::vector<size_t> live;
  const auto start = [&](size_t i) {
    rivals[i] = live;
    for (const size_t other : live) rivals[other].push_back(i);
    live.push_back(i);
  };
  follow_lifetimes(blocks, start, [&](size_t i) { std::erase(live, i); });
  return rivals;
}

std::vector<size_t> largest_first(const Blocks& blocks) {
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return blocks[i].bytes; });
  return order;
}

/// Puts each block in turn at the lowest offset where it fits.
Packing pack(const Blocks& blocks, const Rivals& rivals, const std::vector<size_t>& order) {
  Packing packing{std::vector<int64_t>(blocks.size(), -1)};
  std::vector<std::pair<int64_t, int64_t>> taken;
  for (const size_t i : order) {
    taken.clear();
    for (const size_t rival : rivals[i]) {
      if (packing.offsets[rival] >= 0)
        taken.emplace_back(packing.offsets[rival], packing.offsets[rival] + blocks[rival].bytes);
    }
    std::sort(taken.begin(), taken.end());
    int64_t offset = 0;
    for (const auto& [start, end] : taken) {
      if (offset + blocks[i].bytes <= start) break;
      offset = std::max(offset, end);
    }
    packing.put(i, offset, blocks[i].bytes);
  }
  return packing;
}

/// Starts with the largest blocks. The one that ends up on top was served too late, so it goes first in the next try.
Packing search(const Blocks& blocks) {
  constexpr int64_t most_tries = 200;
  constexpr int64_t effort = 2'000'000;
  const Load load = load_of(blocks);
  const int64_t work = 1 + std::ssize(blocks) + 2 * load.pairs;
  const Rivals rivals = find_rivals(blocks);
  std::vector<size_t> order = largest_first(blocks);

  Packing latest = pack(blocks, rivals, order);
  Packing best = latest;
  for (int64_t tries = std::min(most_tries, effort / work); tries > 0 && best.bytes > load.peak_bytes; --tries) {
    const auto highest = std::find(order.begin(), order.end(), latest.highest);
    std::rotate(order.begin(), highest, highest + 1);
    latest = pack(blocks, rivals, order);
    if (latest.bytes < best.bytes) best = latest;
  }
  return best;
}

/// A best-fit allocator. Its last gap has no end.
class FreeList {
public:
  FreeList() { add(0, INT64_MAX); }

  int64_t take(int64_t bytes) {
    const auto [size, start] = *by_size_.lower_bound({bytes, 0});
    remove(start);
    if (size > bytes) add(start + bytes, size - bytes);
    return start;
  }

  void give_back(int64_t start, int64_t bytes) {
    if (sizes_.contains(start + bytes)) bytes += remove(start + bytes);
    if (auto below = sizes_.lower_bound(start); below != sizes_.begin()) {
      if (--below; below->first + below->second == start) {
        start = below->first;
        bytes += remove(start);
      }
    }
    add(start, bytes);
  }

private:
  void add(int64_t start, int64_t size) {
    sizes_.emplace(start, size);
    by_size_.emplace(size, start);
  }

  int64_t remove(int64_t start) {
    const int64_t size = sizes_.extract(start).mapped();
    by_size_.erase({size, start});
    return size;
  }

  std::map<int64_t, int64_t> sizes_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
};

/// Serves the blocks in the order of time, which needs no list of rivals.
Packing allocate(const Blocks& blocks) {
  Packing packing{std::vector<int64_t>(blocks.size())};
  FreeList gaps;
  const auto start = [&](size_t i) {
    if (blocks[i].bytes > 0) packing.put(i, gaps.take(blocks[i].bytes), blocks[i].bytes);
  };
  follow_lifetimes(blocks, start, [&](size_t i) {
    if (blocks[i].bytes > 0) gaps.give_back(packing.offsets[i], blocks[i].bytes);
  });
  return packing;
}

/// Gives the offset of their end.
int64_t place(const Blocks& blocks, const Packing& packing, int64_t base = 0) {
  for (size_t i = 0; i < blocks.size(); ++i) blocks[i].buffer->offset = base + packing.offsets[i];
  return base + packing.bytes;
}

/// For blocks with too many rivals to list. Small ones that live long may split the room that large ones need, so it
/// can be better to keep the two apart.
int64_t place_crowd(const Blocks& blocks) {
  constexpr size_t most_searched = 512;
  const int64_t small_bytes = blocks[largest_first(blocks).at(most_searched)].bytes;
  Blocks large;
  Blocks small;
  for (const Block& block : blocks) (block.bytes > small_bytes ? large : small).push_back(block);
  const Packing together = allocate(blocks);
  const Packing below = search(large);
  const Packing above = allocate(small);
  if (together.bytes <= below.bytes + above.bytes) return place(blocks, together);
  return place(small, above, place(large, below));
}

} // namespace

void assign_offsets(Plan& plan, int64_t alignment) {
  const Blocks blocks = find_blocks(plan, alignment);
  const Load load = load_of(blocks);
  const bool is_crowd = load.pairs > 500'000 + 32 * std::ssize(blocks);
  plan.peak_live_bytes = load.peak_bytes;
  plan.workspace_bytes = is_crowd ? place_crowd(blocks) : place(blocks, search(blocks));
}

} // namespace ingot::translator
