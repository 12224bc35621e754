// Spreads work over child processes, so that one item's crash costs the others nothing.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>

#include "support/process.hpp"

namespace ingot::translator {

using Batch = std::vector<size_t>;

struct Work {
  /// The command that does a batch, and writes the file `result`.
  std::function<Command(const Batch&, const std::filesystem::path& result)> command;
  /// Gets what that file holds.
  std::function<void(const std::string& result)> done;
  /// A batch that crashes is halved until the item at fault is alone.
  std::function<void(size_t item, const std::string& how)> crashed;
};

/// The workers share this process's standard streams.
void run_in_workers(std::deque<Batch> batches, size_t jobs, const Work& work);

} // namespace ingot::translator
