// Under --optimize size, looks for the order of the layers that keeps the fewest bytes in use at one time.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ops/indexing/view.hpp"
#include "ops/source.hpp"
#include "passes/rewriter.hpp"
#include "target/target.hpp"

namespace ingot::translator {
namespace {

/// A node that takes memory of its own. Views and constants go with their readers.
struct Job {
  Node* node;
  int64_t bytes = 0;
  bool is_output = false;
  std::vector<size_t> reads{};
  std::vector<size_t> follows{}; ///< Those it reads, and the latest check or measurement.
  std::vector<size_t> readers{};
};

struct Schedule {
  std::vector<size_t> order;
  std::vector<bool> done;
  int64_t live = 0;
  int64_t peak = 0;
};

bool is_free(const Node& node) { return node.as<ViewPrimitive>() != nullptr || node.as<Constant>() != nullptr; }

std::vector<Job> jobs_of(const Graph& graph) {
  std::vector<Job> jobs;
  std::unordered_map<const Node*, size_t> holders;
  std::optional<size_t> latest_effect;
  for (const auto& node : graph.nodes()) {
    if (is_free(*node)) {
      if (!node->inputs.empty() && holders.contains(node->inputs[0].node))
        holders[node.get()] = holders[node->inputs[0].node];
      continue;
    }
    Job job{node.get()};
    for (const Type& type : node->types) job.bytes += max_bytes(type);
    for (const Value input : node->inputs) {
      const auto holder = holders.find(input.node);
      if (holder == holders.end()) continue;
      std::vector<size_t>& readers = jobs[holder->second].readers;
      if (!readers.empty() && readers.back() == jobs.size()) continue;
      job.reads.push_back(holder->second);
      readers.push_back(jobs.size());
    }
    job.follows = job.reads;
    if (latest_effect) job.follows.push_back(*latest_effect);
    if (node->primitive->has_effect()) latest_effect = jobs.size();
    holders[node.get()] = jobs.size();
    jobs.push_back(std::move(job));
  }
  for (const Value output : graph.outputs()) {
    if (holders.contains(output.node)) jobs[holders[output.node]].is_output = true;
  }
  return jobs;
}

void append(Schedule& schedule, const std::vector<Job>& jobs, size_t next) {
  const Job& job = jobs[next];
  schedule.order.push_back(next);
  schedule.done[next] = true;
  schedule.live += job.bytes;
  int64_t overwritten = 0;
  const int64_t during = schedule.live;
  for (const size_t read : job.reads) {
    if (jobs[read].is_output ||
        !std::ranges::all_of(jobs[read].readers, [&](size_t reader) { return schedule.done[reader]; }))
      continue;
    schedule.live -= jobs[read].bytes;
    for (size_t i = 0; i < job.node->inputs.size() && jobs[read].bytes == job.bytes; ++i) {
      if (job.node->inputs[i].node == jobs[read].node && job.node->primitive->may_overwrite(*job.node, i))
        overwritten = job.bytes;
    }
  }
  schedule.peak = std::max(schedule.peak, during - overwritten);
}

/// A beam search, in which schedules that have done the same jobs count as one.
Schedule best_schedule(const std::vector<Job>& jobs, const Schedule& start, size_t width) {
  std::vector<Schedule> beam{start};
  while (beam[0].order.size() < jobs.size()) {
    std::vector<Schedule> longer;
    for (const Schedule& schedule : beam) {
      // The first that are ready, so that a wide graph takes no longer than a deep one.
      constexpr int most_choices = 8;
      int choices = 0;
      for (size_t next = 0; next < jobs.size() && choices < most_choices; ++next) {
        if (schedule.done[next] ||
            !std::ranges::all_of(jobs[next].follows, [&](size_t job) { return schedule.done[job]; }))
          continue;
        append(longer.emplace_back(schedule), jobs, next);
        ++choices;
      }
    }
    std::ranges::stable_sort(longer, {},
                             [](const Schedule& schedule) { return std::pair(schedule.peak, schedule.live); });
    std::unordered_set<std::vector<bool>> seen;
    beam.clear();
    for (Schedule& schedule : longer) {
      if (beam.size() < width && seen.insert(schedule.done).second) beam.push_back(std::move(schedule));
    }
  }
  return beam[0];
}

std::vector<Node*> nodes_in_order(const Graph& graph, const std::vector<Job>& jobs, const Schedule& schedule) {
  std::vector<Node*> nodes;
  std::unordered_set<const Node*> placed;
  const auto place = [&](Node* node) {
    if (placed.insert(node).second) nodes.push_back(node);
  };
  for (const size_t job : schedule.order) {
    for (const Value input : jobs[job].node->inputs) {
      std::vector<Node*> views{input.node};
      while (!placed.contains(views.back()) && !views.back()->inputs.empty())
        views.push_back(views.back()->inputs[0].node);
      std::for_each(views.rbegin(), views.rend(), place);
    }
    place(jobs[job].node);
  }
  for (const auto& node : graph.nodes()) place(node.get());
  return nodes;
}

} // namespace

bool order_for_memory(Graph& graph, const Options& options) {
  constexpr size_t effort = 16'000'000;
  if (!target_of(options).minimizes_ram) return false;
  const std::vector<Job> jobs = jobs_of(graph);
  if (jobs.empty() || jobs.size() * jobs.size() > effort) return false;

  Schedule given{{}, std::vector<bool>(jobs.size())};
  for (size_t job = 0; job < jobs.size(); ++job) {
    if (jobs[job].node->as<Input>() != nullptr) append(given, jobs, job);
  }
  const Schedule found = best_schedule(jobs, given, std::min<size_t>(effort / jobs.size() / jobs.size(), 128));
  for (size_t job = 0; job < jobs.size(); ++job) {
    if (!given.done[job]) append(given, jobs, job);
  }
  if (found.peak >= given.peak) return false;
  reorder(graph, nodes_in_order(graph, jobs, found));
  return true;
}

} // namespace ingot::translator
