#include "plan/allocator.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

namespace ingot::translator {
namespace {

constexpr int64_t unplaced = -1;
/// The blocks and conflicts that all greedy placements together may look at, and that one backtracking search may.
constexpr int64_t greedy_budget = 2'000'000;
constexpr int64_t backtracking_budget = 400'000;

/// The blocks that are used, and how many are live together.
struct Census {
  std::vector<size_t> by_first_use;
  int64_t live_pairs = 0;
  int64_t peak_bytes = 0;

  explicit Census(const MemoryUse& use) {
    int64_t live = 0;
    const auto start = [&](size_t block, size_t /*step*/) {
      by_first_use.push_back(block);
      live_pairs += live++;
    };
    peak_bytes = follow_lifetimes(use, start, [&](size_t /*block*/, size_t /*step*/) { --live; });
  }
};

std::vector<size_t> largest_first(const MemoryUse& use, std::vector<size_t> blocks) {
  std::ranges::stable_sort(blocks, std::greater(), [&](size_t block) { return use.blocks[block].bytes; });
  return blocks;
}

/// A block's offset less that of `other` must not lie strictly between `low` and `high`.
struct Conflict {
  size_t other;
  int64_t low;
  int64_t high;
  bool same_start = false; ///< Whether a difference of zero is allowed all the same.
};

/// The offsets from the first to the second.
using OffsetRange = std::pair<int64_t, int64_t>;

/// Where a block with these conflicts may start, up to `highest`, in ascending order.
std::vector<OffsetRange> free_ranges(std::span<const Conflict> conflicts, const std::vector<int64_t>& offsets,
                                     int64_t highest) {
  std::vector<OffsetRange> taken{{highest, INT64_MAX}};
  for (const auto& [other, low, high, same_start] : conflicts) {
    const int64_t start = offsets[other];
    if (start == unplaced) continue;
    const bool is_split = same_start && low < 0 && high > 0;
    if (is_split) taken.emplace_back(start + low, start);
    taken.emplace_back(is_split ? start : start + low, start + high);
  }
  std::ranges::sort(taken);
  std::vector<OffsetRange> ranges;
  int64_t first = 0;
  for (const auto& [low, high] : taken) {
    if (first <= low) ranges.emplace_back(first, low);
    first = std::max(first, high);
  }
  return ranges;
}

/// Places blocks by their interference graph.
class Placer {
public:
  Placer(const MemoryUse& use, Census census)
      : use_(use), census_(std::move(census)), conflicts_(use.blocks.size()), earlier_(use.blocks.size()) {
    std::vector<size_t> last_steps(use.blocks.size());
    follow_lifetimes(use, {}, [&](size_t block, size_t step) { last_steps[block] = step; });
    std::vector<size_t> live;
    const auto start = [&](size_t block, size_t step) {
      const auto& overlaps = use.blocks[block].overlaps;
      for (const size_t other : live) {
        const auto found = std::ranges::find(overlaps, other, &std::pair<size_t, Overlap>::first);
        const bool applies = found != overlaps.end() && (found->second.is_gradual || last_steps[other] == step);
        add_conflict(block, other, applies ? found->second : Overlap{});
      }
      earlier_[block] = live.size();
      live.push_back(block);
    };
    follow_lifetimes(use, start, [&](size_t block, size_t /*step*/) { std::erase(live, block); });
  }

  /// First fit, from the largest block down. The one that ends up on top came too late, so it goes first next time.
  Allocation greedy() const {
    constexpr int64_t most_tries = 200;
    const int64_t work = 1 + std::ssize(census_.by_first_use) + 2 * census_.live_pairs;
    std::vector<size_t> order = largest_first(use_, census_.by_first_use);
    Allocation latest = first_fit(order);
    Allocation best = latest;
    for (int64_t tries = std::min(most_tries, greedy_budget / work); tries > 0 && best.bytes > census_.peak_bytes;
         --tries) {
      const auto top =
          std::ranges::find(order, latest.bytes, [&](size_t block) { return latest.offsets[block] + bytes(block); });
      std::rotate(order.begin(), top, top + 1);
      latest = first_fit(order);
      if (latest.bytes < best.bytes) best = latest;
    }
    return best;
  }

  /// Bisects between the peak, which mostly suffices, and what a greedy placement needs.
  Allocation backtracking(int64_t alignment) const {
    if (std::ssize(census_.by_first_use) + census_.live_pairs > backtracking_budget) return greedy();
    if (std::optional<Allocation> least = fit_within(census_.peak_bytes)) return std::move(*least);
    Allocation best = greedy();
    for (int64_t lowest = census_.peak_bytes + alignment; lowest < best.bytes;) {
      const int64_t capacity = (lowest + best.bytes) / alignment / 2 * alignment;
      if (std::optional<Allocation> found = fit_within(capacity)) {
        best = std::move(*found);
      } else {
        lowest = capacity + alignment;
      }
    }
    return best;
  }

private:
  int64_t bytes(size_t block) const { return use_.blocks[block].bytes; }

  void add_conflict(size_t block, size_t earlier, const Overlap& overlap) {
    const int64_t lead = std::clamp(overlap.lead.value_or(bytes(block)), -bytes(earlier), bytes(block));
    conflicts_[block].push_back({earlier, -lead, bytes(earlier), overlap.same_start});
    conflicts_[earlier].push_back({block, -bytes(earlier), lead, overlap.same_start});
  }

  Allocation first_fit(const std::vector<size_t>& order) const {
    return first_fit(order, {std::vector(use_.blocks.size(), unplaced)});
  }

  Allocation first_fit(const std::vector<size_t>& order, Allocation result) const {
    for (const size_t block : order) {
      result.offsets[block] = free_ranges(conflicts_[block], result.offsets, INT64_MAX).front().first;
      result.bytes = std::max(result.bytes, result.offsets[block] + bytes(block));
    }
    return result;
  }

  /// The ends of the free ranges. Near either end of the arena, a block leaves the most room in one piece, so those
  /// come last.
  std::vector<int64_t> candidates(size_t block, const std::vector<OffsetRange>& ranges, int64_t highest) const {
    std::vector<int64_t> offsets;
    for (const auto& [first, last] : ranges) {
      offsets.push_back(first);
      if (last != first) offsets.push_back(last);
      // So that the output which overlaps this block can have the bottom of the arena.
      for (const Conflict& later : std::span(conflicts_[block]).subspan(earlier_[block])) {
        if (later.high < bytes(later.other) && first < later.high && later.high < last) offsets.push_back(later.high);
      }
    }
    std::ranges::stable_sort(offsets, std::greater(), [&](int64_t at) { return std::min(at, highest - at); });
    return offsets;
  }

  /// Many small blocks can hide from the search that an early large one is misplaced. They then go into the gaps.
  std::optional<Allocation> fit_within(int64_t capacity) const {
    std::optional<Allocation> found = search(census_.by_first_use, {}, capacity);
    for (int64_t share = 4; !found && share <= 16; share *= 2) {
      std::vector<size_t> large, small;
      for (const size_t block : census_.by_first_use)
        (bytes(block) > capacity / share ? large : small).push_back(block);
      if (!large.empty() && !small.empty()) found = search(large, largest_first(use_, small), capacity);
    }
    return found;
  }

  /// Places the blocks in the order of their first use, and backs up when one has no room, or the `rest` has none.
  std::optional<Allocation> search(const std::vector<size_t>& order, const std::vector<size_t>& rest,
                                   int64_t capacity) const {
    Allocation result{std::vector(use_.blocks.size(), unplaced), capacity};
    std::vector<std::vector<int64_t>> untried;
    std::set<std::vector<int64_t>> seen;
    for (int64_t work = 0; work <= backtracking_budget;) {
      if (untried.size() == order.size()) {
        if (Allocation whole = first_fit(rest, result); whole.bytes <= capacity) return whole;
        work += std::ssize(rest) + census_.live_pairs;
      } else {
        const size_t block = order[untried.size()];
        const std::span<const Conflict> live = std::span(conflicts_[block]).first(earlier_[block]);
        work += 1 + std::ssize(live);
        // Only the live blocks matter to those that follow, and a state that has been seen before has failed.
        std::vector<int64_t> state{std::ssize(untried)};
        for (const Conflict& conflict : live) state.push_back(result.offsets[conflict.other]);
        const int64_t highest = capacity - bytes(block);
        untried.emplace_back();
        if (seen.insert(std::move(state)).second)
          untried.back() = candidates(block, free_ranges(live, result.offsets, highest), highest);
      }
      while (!untried.empty() && untried.back().empty()) untried.pop_back();
      if (untried.empty()) return std::nullopt;
      result.offsets[order[untried.size() - 1]] = untried.back().back();
      untried.back().pop_back();
    }
    return std::nullopt;
  }

  const MemoryUse& use_;
  Census census_;
  std::vector<std::vector<Conflict>> conflicts_;
  /// How many of a block's conflicts, which come first, are with blocks that started before it.
  std::vector<size_t> earlier_;
};

/// Best fit. The last gap has no end.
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

/// Serves the blocks as they come, which needs no interference graph.
Allocation best_fit(const MemoryUse& use) {
  Allocation result{std::vector(use.blocks.size(), unplaced)};
  FreeList gaps;
  const auto start = [&](size_t block, size_t /*step*/) {
    const int64_t bytes = use.blocks[block].bytes;
    result.offsets[block] = bytes > 0 ? gaps.take(bytes) : 0;
    result.bytes = std::max(result.bytes, result.offsets[block] + bytes);
  };
  follow_lifetimes(use, start, [&](size_t block, size_t /*step*/) {
    if (use.blocks[block].bytes > 0) gaps.give_back(result.offsets[block], use.blocks[block].bytes);
  });
  return result;
}

/// The blocks of more than `least` and at most `most` bytes, none of which overlap.
MemoryUse blocks_between(MemoryUse use, int64_t least, int64_t most) {
  for (Block& block : use.blocks) block.overlaps.clear();
  for (std::vector<size_t>& step : use.steps)
    std::erase_if(step, [&](size_t i) { return use.blocks[i].bytes <= least || use.blocks[i].bytes > most; });
  return use;
}

/// For an interference graph that is too large to build. Small blocks that live long may split the room that large ones
/// need, so it can be better to keep the two apart.
Allocation allocate_by_size_class(const MemoryUse& use, const Census& census) {
  constexpr size_t most_large_blocks = 512;
  const int64_t small_bytes = use.blocks[largest_first(use, census.by_first_use).at(most_large_blocks)].bytes;
  const MemoryUse large = blocks_between(use, small_bytes, INT64_MAX);
  Allocation apart = Placer(large, Census(large)).greedy();
  const Allocation above = best_fit(blocks_between(use, -1, small_bytes));
  for (size_t block = 0; block < use.blocks.size(); ++block) {
    if (above.offsets[block] != unplaced) apart.offsets[block] = apart.bytes + above.offsets[block];
  }
  apart.bytes += above.bytes;
  const Allocation together = best_fit(use);
  return together.bytes <= apart.bytes ? together : apart;
}

} // namespace

Allocation allocate(const MemoryUse& use, int64_t alignment, Search search) {
  Census census(use);
  if (census.live_pairs > 500'000 + 32 * std::ssize(census.by_first_use)) return allocate_by_size_class(use, census);
  const Placer placer(use, std::move(census));
  return search == Search::greedy ? placer.greedy() : placer.backtracking(alignment);
}

} // namespace ingot::translator
