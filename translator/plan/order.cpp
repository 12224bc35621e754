#include "plan/order.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ops/indexing/view.hpp"
#include "ops/source.hpp"
#include "passes/rewriter.hpp"
#include "plan/liveness.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

/// The nodes that take memory of their own, each with one step and one block. Views and constants go with their
/// readers. A further step, which never runs, keeps the outputs live.
struct Jobs {
  std::vector<Node*> nodes;
  std::vector<std::vector<size_t>> follows; ///< Those that each reads, and the latest check or measurement.
  MemoryUse use;

  size_t size() const { return nodes.size(); }
};

struct Schedule {
  std::vector<size_t> order;
  std::vector<bool> done;
  Liveness liveness;

  void append(size_t job) {
    order.push_back(job);
    done[job] = true;
    liveness.run(job);
  }
};

bool is_free(const Node& node) { return node.as<ViewPrimitive>() != nullptr || node.as<Constant>() != nullptr; }

Jobs jobs_of(const Graph& graph) {
  Jobs jobs;
  std::unordered_map<const Node*, size_t> holders;
  std::optional<size_t> latest_effect;
  for (const auto& node : graph.nodes()) {
    if (is_free(*node)) {
      if (!node->inputs.empty() && holders.contains(node->inputs[0].node))
        holders[node.get()] = holders[node->inputs[0].node];
      continue;
    }
    const size_t job = jobs.size();
    Block block;
    for (const Type& type : node->types) block.bytes += max_bytes(type);
    std::vector<size_t> reads;
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const auto holder = holders.find(node->inputs[i].node);
      if (holder == holders.end()) continue;
      const size_t read = reads.emplace_back(holder->second);
      if (jobs.nodes[read] == holder->first && jobs.use.blocks[read].bytes == block.bytes &&
          node->primitive->may_overwrite(*node, i))
        block.overlaps.emplace_back(read, Overlap{.same_start = true});
    }
    jobs.nodes.push_back(node.get());
    jobs.use.blocks.push_back(std::move(block));
    jobs.use.steps.emplace_back(reads).push_back(job);
    if (latest_effect) reads.push_back(*latest_effect);
    jobs.follows.push_back(std::move(reads));
    if (node->primitive->has_effect() && node->as<Input>() == nullptr) latest_effect = job;
    holders[node.get()] = job;
  }
  std::vector<size_t>& outputs = jobs.use.steps.emplace_back();
  for (const Value output : graph.outputs()) {
    if (holders.contains(output.node)) outputs.push_back(holders[output.node]);
  }
  return jobs;
}

/// A beam search, in which schedules that have done the same jobs count as one.
Schedule best_schedule(const Jobs& jobs, const Schedule& start, size_t width) {
  std::vector<Schedule> beam{start};
  while (beam[0].order.size() < jobs.size()) {
    std::vector<Schedule> longer;
    for (const Schedule& schedule : beam) {
      // The first that are ready, so that a wide graph takes no longer than a deep one.
      constexpr int most_choices = 8;
      int choices = 0;
      for (size_t next = 0; next < jobs.size() && choices < most_choices; ++next) {
        if (schedule.done[next] ||
            !std::ranges::all_of(jobs.follows[next], [&](size_t job) { return schedule.done[job]; }))
          continue;
        longer.emplace_back(schedule).append(next);
        ++choices;
      }
    }
    std::ranges::stable_sort(longer, {}, [](const Schedule& schedule) {
      return std::pair(schedule.liveness.peak_bytes(), schedule.liveness.live_bytes());
    });
    std::unordered_set<std::vector<bool>> seen;
    beam.clear();
    for (Schedule& schedule : longer) {
      if (beam.size() < width && seen.insert(schedule.done).second) beam.push_back(std::move(schedule));
    }
  }
  return beam[0];
}

std::vector<Node*> nodes_in_order(const Graph& graph, const Jobs& jobs, const Schedule& schedule) {
  std::vector<Node*> nodes;
  std::unordered_set<const Node*> placed;
  const auto place = [&](Node* node) {
    if (placed.insert(node).second) nodes.push_back(node);
  };
  for (const size_t job : schedule.order) {
    for (const Value input : jobs.nodes[job]->inputs) {
      std::vector<Node*> views{input.node};
      while (!placed.contains(views.back()) && !views.back()->inputs.empty())
        views.push_back(views.back()->inputs[0].node);
      std::for_each(views.rbegin(), views.rend(), place);
    }
    place(jobs.nodes[job]);
  }
  for (const auto& node : graph.nodes()) place(node.get());
  return nodes;
}

/// Looks for the order that keeps the fewest bytes live at one time.
bool order_for_memory(Graph& graph, const Options& options) {
  constexpr size_t effort = 16'000'000;
  if (!target_of(options).minimizes_ram) return false;
  const Jobs jobs = jobs_of(graph);
  if (jobs.nodes.empty() || jobs.size() * jobs.size() > effort) return false;

  Schedule given{{}, std::vector<bool>(jobs.size()), Liveness(jobs.use)};
  for (size_t job = 0; job < jobs.size(); ++job) {
    if (jobs.nodes[job]->as<Input>() != nullptr) given.append(job);
  }
  const Schedule found = best_schedule(jobs, given, std::min<size_t>(effort / jobs.size() / jobs.size(), 128));
  for (size_t job = 0; job < jobs.size(); ++job) {
    if (!given.done[job]) given.append(job);
  }
  if (found.liveness.peak_bytes() >= given.liveness.peak_bytes()) return false;
  reorder(graph, nodes_in_order(graph, jobs, found));
  return true;
}

} // namespace

std::span<const Pass> ordering_passes() {
  static constexpr Pass passes[] = {{"order_for_memory", on_graph<order_for_memory>},
                                    {"meet_ram_limit", meet_ram_limit}};
  return passes;
}

} // namespace ingot::translator
