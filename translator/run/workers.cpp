#include "run/workers.hpp"

#include <cstdio>
#include <map>

#include "support/files.hpp"

namespace ingot::translator {
namespace {

struct Worker {
  Batch batch;
  std::filesystem::path result;
  reproc::process process;
};

Worker start_worker(const Batch& batch, const Work& work, const std::filesystem::path& folder) {
  std::fflush(nullptr);
  const std::filesystem::path result = folder / std::to_string(batch[0]);
  reproc::options options;
  options.redirect.parent = true;
  return {batch, result, start_process(work.command(batch, result), std::move(options))};
}

} // namespace

void run_in_workers(std::deque<Batch> batches, size_t jobs, const Work& work) {
  const TemporaryFolder results;
  std::map<int, Worker> running;
  while (!batches.empty() || !running.empty()) {
    for (; !batches.empty() && running.size() < jobs; batches.pop_front()) {
      Worker worker = start_worker(batches.front(), work, results.path());
      const int pid = worker.process.pid().first;
      running.emplace(pid, std::move(worker));
    }
    std::vector<int> pids;
    for (const auto& [pid, worker] : running) pids.push_back(pid);
    const auto [pid, failure] = wait_for_any(pids);
    const auto finished = running.extract(pid);
    const Batch& batch = finished.mapped().batch;
    if (failure.empty()) {
      work.done(read_file(finished.mapped().result));
    } else if (batch.size() == 1) {
      work.crashed(batch[0], failure);
    } else {
      const auto middle = batch.begin() + std::ssize(batch) / 2;
      batches.emplace_front(middle, batch.end());
      batches.emplace_front(batch.begin(), middle);
    }
  }
}

} // namespace ingot::translator
