// Runs other programs. There is no shell, so a word stays one argument whatever it holds.
#pragma once

#include <string>
#include <vector>

namespace ingot::translator {

using Command = std::vector<std::string>;

Command operator+(Command command, const Command& more);

/// Splits at spaces, with quotes and backslashes as in a shell but no expansion.
Command split_words(std::string_view line);

/// What wait() reported, as ProcessResult::failure.
std::string describe_exit(int status);

struct ProcessResult {
  /// Empty on success, else "exited with status 1" or the like.
  std::string failure;
  /// Standard output and standard error.
  std::string output;
};

/// Waits for the program to end. One that cannot be started is an Error.
ProcessResult run_process(const Command& command);

} // namespace ingot::translator
