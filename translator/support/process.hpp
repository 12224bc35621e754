// Runs other programs. There is no shell, so a word stays one argument whatever it holds.
#pragma once

#include <string>
#include <vector>

#include <reproc++/reproc.hpp>

namespace ingot::translator {

using Command = std::vector<std::string>;

Command operator+(Command command, const Command& more);

/// Splits at spaces, with quotes and backslashes as in a shell but no expansion.
Command split_words(std::string_view line);

/// The file of the running program.
const std::string& own_program();

/// A program that cannot be started is an Error. It inherits no open file but the standard streams that `options` give
/// it. The result's destructor neither stops it nor waits for it.
reproc::process start_process(const Command& command, reproc::options options);

struct ChildExit {
  int pid = 0;
  /// Empty on success, else "exited with status 1" or the like.
  std::string failure;
};

constexpr int any_child = -1;

/// reproc's own wait confuses signals with exit statuses, and would also wait for a server that a compiler cache
/// starts.
ChildExit wait_for(int pid);

struct ProcessResult {
  /// As in ChildExit.
  std::string failure;
  /// Standard output and standard error.
  std::string output;
};

/// Waits for the program to end. One that cannot be started is an Error.
ProcessResult run_process(const Command& command);

} // namespace ingot::translator
