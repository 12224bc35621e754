#include "plan/tight_offsets.hpp"

#include <algorithm>
#include <set>

#include "ops/integer/overlap.hpp"

namespace ingot::translator {
namespace {

/// The blocks and rivals that one search may look at.
constexpr int64_t effort = 400'000;

int64_t aligned_bytes(const Buffer& buffer, int64_t alignment) {
  return (buffer.bytes + alignment - 1) / alignment * alignment;
}

bool is_placed(const Buffer& buffer) { return buffer.kind == Buffer::Kind::workspace || buffer.has_room; }

/// How the buffer of a step's output may overlap that of one of its inputs.
struct Sharing {
  std::optional<int64_t> lead{}; ///< It may start this many bytes before the input, or more.
  bool same_start = false;

  bool allows(int64_t distance) const { return (lead && distance >= *lead) || (same_start && distance == 0); }
};

Sharing sharing_of(const Plan& plan, const Step& step, size_t input) {
  if (step.outputs.size() != 1) return {};
  const Node& node = *step.node;
  const Place& from = step.inputs[input];
  const Place& to = step.outputs[0];
  const auto* overlapping = dynamic_cast<const Overlapping*>(node.primitive.get());
  const DType read = plan.buffers[from.buffer].dtype;
  const DType written = plan.buffers[to.buffer].dtype;
  const bool same_elements = read == written || (byte_size(read) == 1 && byte_size(written) == 1);
  return {overlapping != nullptr ? overlapping->lead(node, input, from.layout, to.layout) : std::nullopt,
          same_elements && from.layout == to.layout && node.primitive->may_overwrite(node, input)};
}

struct Rival {
  size_t block; ///< An earlier one.
  Sharing sharing{};
};

struct TightBlock {
  size_t buffer;
  int64_t bytes;
  std::vector<Rival> rivals{};
};

/// Gives room and a lifetime to the inputs and outputs. State stays where it is.
void admit_ports(Plan& plan, const Graph& graph) {
  const size_t last = plan.steps.empty() ? 0 : plan.steps.size() - 1;
  std::set<size_t> state;
  for (const Carried& pair : graph.carried) state.insert(pair.output);
  std::vector<size_t> first_writers(plan.buffers.size(), last);
  for (size_t time = plan.steps.size(); time-- > 0;) {
    for (const Place& place : plan.steps[time].outputs) first_writers[place.buffer] = time;
  }
  for (size_t index = 0; index < plan.buffers.size(); ++index) {
    Buffer& buffer = plan.buffers[index];
    const bool is_output = buffer.kind == Buffer::Kind::output;
    if (is_output ? state.contains(buffer.port) : buffer.kind != Buffer::Kind::input) continue;
    buffer.has_room = true;
    buffer.bytes = max_bytes((is_output ? graph.outputs() : graph.inputs())[buffer.port].type());
    if (!is_output) continue;
    buffer.first_step = first_writers[index];
    buffer.last_step = last;
  }
}

/// How `output` may overlap `input`, given everything that the step between them reads from it.
Sharing sharing_between(const Plan& plan, size_t input, size_t output) {
  const size_t time = plan.buffers[output].first_step;
  const Buffer& dying = plan.buffers[input];
  if (dying.last_step != time || dying.kind == Buffer::Kind::output || time >= plan.steps.size()) return {};
  const Step& step = plan.steps[time];
  if (step.outputs.size() != 1 || step.outputs[0].buffer != output) return {};
  std::optional<Sharing> all;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    if (step.inputs[i].buffer != input) continue;
    const Sharing one = sharing_of(plan, step, i);
    const Sharing earlier = all.value_or(one);
    all = Sharing{one.lead && earlier.lead ? std::max(one.lead, earlier.lead) : std::nullopt,
                  one.same_start && earlier.same_start};
  }
  return all.value_or(Sharing{});
}

/// In the order of their first use, or nothing if no search could get through them.
std::optional<std::vector<TightBlock>> find_tight_blocks(const Plan& plan, int64_t alignment) {
  std::vector<TightBlock> blocks;
  std::vector<bool> seen(plan.buffers.size());
  std::vector<size_t> live;
  int64_t work = 0;
  const auto add = [&](size_t index) {
    const Buffer& buffer = plan.buffers[index];
    if (seen[index] || !is_placed(buffer) || work > effort) return;
    seen[index] = true;
    TightBlock block{index, aligned_bytes(buffer, alignment)};
    std::erase_if(live, [&](size_t other) { return plan.buffers[blocks[other].buffer].last_step < buffer.first_step; });
    for (const size_t other : live) block.rivals.push_back({other, sharing_between(plan, blocks[other].buffer, index)});
    live.push_back(blocks.size());
    work += std::ssize(live);
    blocks.push_back(std::move(block));
  };
  for (size_t index = 0; index < plan.buffers.size(); ++index) {
    if (plan.buffers[index].kind == Buffer::Kind::input) add(index);
  }
  for (const Step& step : plan.steps) {
    for (const Place& place : step.inputs) add(place.buffer);
    for (const Place& place : step.outputs) add(place.buffer);
    if (const std::optional<size_t> scratch = step.scratch) add(*scratch);
  }
  for (size_t index = 0; index < plan.buffers.size(); ++index) {
    if (plan.buffers[index].has_room) add(index);
  }
  if (work > effort) return std::nullopt;
  return blocks;
}

/// Places the blocks in turn, each at an end of a range that is free for it, and backs up when one has no room.
class Search {
public:
  Search(const std::vector<TightBlock>& blocks, int64_t alignment, int64_t capacity)
      : blocks_(blocks), alignment_(alignment), capacity_(capacity), offsets_(blocks.size()) {}

  std::optional<Ints> run() {
    std::vector<Ints> untried;
    for (int64_t work = 0; untried.size() < blocks_.size();) {
      const std::vector<Rival>& rivals = blocks_[untried.size()].rivals;
      work += 1 + std::ssize(rivals);
      if (work > effort) return std::nullopt;
      // Only the blocks that are still in use matter to the rest, and what has been seen before has failed.
      Ints situation{std::ssize(untried)};
      for (const Rival& rival : rivals) situation.push_back(offsets_[rival.block]);
      untried.push_back(seen_.insert(std::move(situation)).second ? candidates(blocks_[untried.size()]) : Ints{});
      while (!untried.empty() && untried.back().empty()) untried.pop_back();
      if (untried.empty()) return std::nullopt;
      offsets_[untried.size() - 1] = untried.back().back();
      untried.back().pop_back();
    }
    return offsets_;
  }

private:
  /// The most promising last.
  Ints candidates(const TightBlock& block) const {
    Ints offsets{0, capacity_ - block.bytes};
    for (const auto& [other, sharing] : block.rivals) {
      const int64_t start = offsets_[other];
      offsets.push_back(start + blocks_[other].bytes);
      offsets.push_back(start - block.bytes);
      if (sharing.same_start) offsets.push_back(start);
      if (sharing.lead && *sharing.lead <= start) offsets.push_back((start - *sharing.lead) / alignment_ * alignment_);
    }
    std::ranges::sort(offsets);
    offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
    std::erase_if(offsets, [&](int64_t offset) { return offset < 0 || offset + block.bytes > capacity_; });
    for (const Rival& rival : block.rivals) {
      const int64_t start = offsets_[rival.block];
      const auto first = std::ranges::upper_bound(offsets, start - block.bytes);
      const auto end = std::lower_bound(first, offsets.end(), start + blocks_[rival.block].bytes);
      const auto collides = [&](int64_t offset) { return !rival.sharing.allows(start - offset); };
      offsets.erase(std::remove_if(first, end, collides), end);
    }
    // Near either end, a block leaves the most room in one piece.
    std::ranges::stable_sort(offsets, std::greater(),
                             [&](int64_t offset) { return std::min(offset, capacity_ - block.bytes - offset); });
    return offsets;
  }

  const std::vector<TightBlock>& blocks_;
  int64_t alignment_;
  int64_t capacity_;
  Ints offsets_;
  std::set<Ints> seen_;
};

/// No placement needs less.
int64_t peak_bytes(const std::vector<TightBlock>& blocks) {
  int64_t peak = 0;
  for (const TightBlock& block : blocks) {
    int64_t bytes = block.bytes;
    int64_t shared = 0;
    for (const auto& [other, sharing] : block.rivals) {
      bytes += blocks[other].bytes;
      const int64_t lead = sharing.same_start ? 0 : std::max<int64_t>(sharing.lead.value_or(block.bytes), 0);
      shared = std::max(shared, std::min(block.bytes - lead, blocks[other].bytes));
    }
    // A step's scratch comes after its output, and so would count that in full.
    const auto shares = [&](const Rival& rival) {
      return std::ranges::any_of(blocks[rival.block].rivals, [&](const Rival& earlier) {
        return (earlier.sharing.lead || earlier.sharing.same_start) &&
               std::ranges::count(block.rivals, earlier.block, &Rival::block) > 0;
      });
    };
    if (block.rivals.empty() || !shares(block.rivals.back())) peak = std::max(peak, bytes - shared);
  }
  return peak;
}

} // namespace

void tighten_offsets(Plan& plan, const Graph& graph, int64_t alignment) {
  admit_ports(plan, graph);
  for (Buffer& buffer : plan.buffers) {
    if (!buffer.has_room) continue;
    buffer.offset = plan.workspace_bytes;
    plan.workspace_bytes += aligned_bytes(buffer, alignment);
  }
  const std::optional<std::vector<TightBlock>> found = find_tight_blocks(plan, alignment);
  if (!found) return;

  const std::vector<TightBlock>& blocks = *found;
  plan.peak_live_bytes = peak_bytes(blocks);
  int64_t least = plan.peak_live_bytes / alignment;
  for (int64_t units = least; least * alignment < plan.workspace_bytes;) {
    if (const std::optional<Ints> offsets = Search(blocks, alignment, units * alignment).run()) {
      for (size_t i = 0; i < blocks.size(); ++i) plan.buffers[blocks[i].buffer].offset = (*offsets)[i];
      plan.workspace_bytes = units * alignment;
    } else {
      least = units + 1;
    }
    units = (least + plan.workspace_bytes / alignment) / 2;
  }
  plan.peak_live_bytes = std::min(plan.peak_live_bytes, plan.workspace_bytes);
}

bool may_overlap(const Plan& plan, const Step& step, size_t input) {
  if (step.outputs.empty()) return false;
  const Buffer& from = plan.buffers[step.inputs[input].buffer];
  const Buffer& to = plan.buffers[step.outputs[0].buffer];
  return is_placed(from) && is_placed(to) && sharing_of(plan, step, input).allows(from.offset - to.offset);
}

} // namespace ingot::translator
