// Spreads work over child processes, so that one item's crash costs the others nothing.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

namespace ingot::translator {

using Batch = std::vector<size_t>;

struct Work {
  /// Runs in a child process.
  std::function<std::string(const Batch&)> perform;
  /// Gets what perform() returned.
  std::function<void(const Batch&, const std::string& result)> done;
  /// A batch that crashes is halved until the item at fault is alone.
  std::function<void(size_t item, const std::string& how)> crashed;
};

/// No other thread may be running.
void run_in_workers(std::deque<Batch> batches, size_t jobs, const Work& work);

} // namespace ingot::translator
