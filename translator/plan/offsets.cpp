#include "plan/offsets.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "ops/dense/overlap.hpp"
#include "plan/allocator.hpp"
#include "plan/gradual_overlaps.hpp"

namespace ingot::translator {
namespace {

bool is_placed(const Buffer& buffer) { return buffer.kind == Buffer::Kind::workspace || buffer.has_room; }

Overlap overlap_of(const Plan& plan, const Step& step, size_t input) {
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

/// How a step's output may overlap each buffer, given everything that the step reads from it.
std::vector<std::pair<size_t, Overlap>> overlaps_of(const Plan& plan, const Step& step, int64_t alignment) {
  std::map<size_t, Overlap> overlaps;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const Buffer& buffer = plan.buffers[step.inputs[i].buffer];
    if (!is_placed(buffer) || buffer.kind == Buffer::Kind::output) continue;
    Overlap one = overlap_of(plan, step, i);
    if (one.lead) one.lead = aligned_up(*one.lead, alignment);
    Overlap& all = overlaps.try_emplace(step.inputs[i].buffer, one).first->second;
    all = {one.lead && all.lead ? std::max(one.lead, all.lead) : std::nullopt, one.same_start && all.same_start};
  }
  std::erase_if(overlaps, [](const auto& entry) { return !entry.second.lead && !entry.second.same_start; });
  return {overlaps.begin(), overlaps.end()};
}

/// A block for each buffer. The first step also uses the model's inputs, and the last its outputs.
MemoryUse memory_use(const Plan& plan, int64_t alignment, Packing packing) {
  MemoryUse use;
  for (const Buffer& buffer : plan.buffers) use.blocks.push_back({aligned_up(buffer.bytes, alignment)});
  use.steps.resize(std::max<size_t>(plan.steps.size(), 1));
  std::vector<bool> is_used(plan.buffers.size());
  const auto add = [&](size_t time, size_t buffer) {
    is_used[buffer] = true;
    if (is_placed(plan.buffers[buffer])) use.steps[time].push_back(buffer);
  };
  const auto add_ports = [&](size_t time, Buffer::Kind kind) {
    for (size_t buffer = 0; buffer < plan.buffers.size(); ++buffer) {
      if (plan.buffers[buffer].kind == kind) add(time, buffer);
    }
  };

  add_ports(0, Buffer::Kind::input);
  for (size_t time = 0; time < plan.steps.size(); ++time) {
    const Step& step = plan.steps[time];
    for (const Place& place : step.inputs) add(time, place.buffer);
    if (packing == Packing::overlapping && step.outputs.size() == 1 && !is_used[step.outputs[0].buffer])
      use.blocks[step.outputs[0].buffer].overlaps = overlaps_of(plan, step, alignment);
    for (const Place& place : step.outputs) add(time, place.buffer);
    if (const std::optional<size_t> scratch = step.scratch) add(time, *scratch);
  }
  add_ports(use.steps.size() - 1, Buffer::Kind::output);
  if (packing == Packing::overlapping) add_gradual_overlaps(use, plan, alignment);
  return use;
}

} // namespace

void make_room_for_ports(Plan& plan, const Graph& graph) {
  std::set<size_t> state;
  for (const Carried& pair : graph.carried) state.insert(pair.output);
  for (Buffer& buffer : plan.buffers) {
    const bool is_output = buffer.kind == Buffer::Kind::output;
    if (is_output ? state.contains(buffer.port) : buffer.kind != Buffer::Kind::input) continue;
    buffer.has_room = true;
    buffer.bytes = max_bytes((is_output ? graph.outputs() : graph.inputs())[buffer.port].type());
  }
}

void assign_offsets(Plan& plan, int64_t alignment, Packing packing) {
  const MemoryUse use = memory_use(plan, alignment, packing);
  const Allocation allocation =
      allocate(use, alignment, packing == Packing::overlapping ? Search::backtracking : Search::greedy);
  const auto start = [&](size_t buffer, size_t step) {
    plan.buffers[buffer].first_step = step;
    plan.buffers[buffer].offset = allocation.offsets[buffer];
  };
  const auto end = [&](size_t buffer, size_t step) { plan.buffers[buffer].last_step = step; };
  plan.workspace_bytes = allocation.bytes;
  // The peak counts one overlap in a step, and an output may lie over several inputs.
  plan.peak_live_bytes = std::min(follow_lifetimes(use, start, end), allocation.bytes);
}

bool may_overlap(const Plan& plan, const Step& step, size_t input) {
  if (step.outputs.empty()) return false;
  const Buffer& from = plan.buffers[step.inputs[input].buffer];
  const Buffer& to = plan.buffers[step.outputs[0].buffer];
  if (!is_placed(from) || !is_placed(to)) return false;
  const Overlap overlap = overlap_of(plan, step, input);
  return (overlap.lead && from.offset - to.offset >= *overlap.lead) || (overlap.same_start && from.offset == to.offset);
}

} // namespace ingot::translator
