#include "plan/gradual_overlaps.hpp"

#include <algorithm>
#include <set>

namespace ingot::translator {
namespace {

/// The bytes of a buffer between which a step reads or writes.
struct Access {
  size_t step;
  int64_t first;
  int64_t end;
};

struct Accesses {
  std::vector<Access> reads;
  std::vector<Access> writes;
};

Access access_of(const Plan& plan, size_t step, const Place& place) {
  const Buffer& buffer = plan.buffers[place.buffer];
  const Layout& layout = place.layout;
  if (!is_fixed(layout.shape) || !is_fixed(layout.strides) || !layout.offset.is_constant())
    return {step, 0, buffer.bytes};
  int64_t first = layout.offset.value();
  int64_t last = first;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t reach = std::max<int64_t>(layout.shape[axis].value() - 1, 0) * layout.strides[axis].value();
    (reach < 0 ? first : last) += reach;
  }
  return {step, first * byte_size(buffer.dtype), (last + 1) * byte_size(buffer.dtype)};
}

/// How far the written buffer must start before the other, for no write to reach what is still to be read.
int64_t lead_of(const std::vector<Access>& writes, const std::vector<Access>& reads) {
  int64_t lead = INT64_MIN;
  int64_t lowest_read = INT64_MAX;
  auto read = reads.rbegin();
  for (auto write = writes.rbegin(); write != writes.rend(); ++write) {
    for (; read != reads.rend() && read->step >= write->step; ++read) lowest_read = std::min(lowest_read, read->first);
    if (lowest_read != INT64_MAX) lead = std::max(lead, write->end - lowest_read);
  }
  return lead;
}

} // namespace

void add_gradual_overlaps(MemoryUse& use, const Plan& plan, int64_t alignment) {
  std::vector<Accesses> accesses(plan.buffers.size());
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    for (const Place& place : plan.steps[step].inputs)
      accesses[place.buffer].reads.push_back(access_of(plan, step, place));
    for (const Place& place : plan.steps[step].outputs)
      accesses[place.buffer].writes.push_back(access_of(plan, step, place));
  }

  std::set<std::pair<int64_t, size_t>> live;
  std::vector<std::pair<size_t, size_t>> pairs;
  const auto start = [&](size_t block, size_t step) {
    if (accesses[block].writes.size() > 1 && !live.empty()) {
      const Accesses& emptied = accesses[live.rbegin()->second];
      if (emptied.reads.back().step > step && (emptied.writes.empty() || emptied.writes.back().step < step))
        pairs.emplace_back(block, live.rbegin()->second);
    }
    if (accesses[block].reads.size() > 1 && plan.buffers[block].kind != Buffer::Kind::output)
      live.emplace(use.blocks[block].bytes, block);
  };
  follow_lifetimes(use, start, [&](size_t block, size_t /*step*/) { live.erase({use.blocks[block].bytes, block}); });

  for (const auto& [filled, emptied] : pairs) {
    const int64_t least = lead_of(accesses[filled].writes, accesses[emptied].reads);
    const int64_t lead = aligned_up(std::max<int64_t>(least, 0), alignment);
    if (lead >= use.blocks[filled].bytes) continue;
    std::erase_if(use.blocks[filled].overlaps, [other = emptied](const auto& each) { return each.first == other; });
    use.blocks[filled].overlaps.emplace_back(emptied, Overlap{.lead = lead, .is_gradual = true});
  }
}

} // namespace ingot::translator
