#include "plan/liveness.hpp"

#include <algorithm>

namespace ingot::translator {

Liveness::Liveness(const MemoryUse& use) : use_(&use), uses_left_(use.blocks.size()), is_live_(use.blocks.size()) {
  for (const std::vector<size_t>& step : use.steps) {
    for (const size_t block : step) ++uses_left_[block];
  }
}

void Liveness::run(size_t step, const Observer& on_start, const Observer& on_end) {
  const std::vector<size_t>& used = use_->steps[step];
  const std::vector<Block>& blocks = use_->blocks;
  for (const size_t block : used) --uses_left_[block];

  int64_t shared_bytes = 0;
  for (const size_t block : used) {
    if (is_live_[block]) continue;
    is_live_[block] = true;
    const int64_t bytes = blocks[block].bytes;
    live_bytes_ += bytes;
    for (const auto& [input, overlap] : blocks[block].overlaps) {
      const int64_t lead = overlap.same_start ? 0 : std::max<int64_t>(overlap.lead.value_or(bytes), 0);
      const int64_t common = std::min(bytes - lead, blocks[input].bytes);
      if (overlap.is_gradual) {
        gradual_.push_back({block, input, common});
      } else if (uses_left_[input] == 0) {
        shared_bytes = std::max(shared_bytes, common);
      }
    }
    if (on_start) on_start(block, step);
  }
  std::erase_if(gradual_, [&](const Sharing& pair) { return !is_live_[pair.block] || !is_live_[pair.other]; });
  const auto most_gradual = std::ranges::max_element(gradual_, {}, &Sharing::bytes);
  peak_bytes_ = std::max(peak_bytes_, live_bytes_ - shared_bytes - (gradual_.empty() ? 0 : most_gradual->bytes));

  for (const size_t block : used) {
    if (uses_left_[block] > 0 || !is_live_[block]) continue;
    is_live_[block] = false;
    live_bytes_ -= blocks[block].bytes;
    if (on_end) on_end(block, step);
  }
}

int64_t follow_lifetimes(const MemoryUse& use, const Liveness::Observer& on_start, const Liveness::Observer& on_end) {
  Liveness liveness(use);
  for (size_t step = 0; step < use.steps.size(); ++step) liveness.run(step, on_start, on_end);
  return liveness.peak_bytes();
}

} // namespace ingot::translator
