// Runs other programs. There is no shell, so a word stays one argument whatever it holds.
#pragma once

#include <string>
#include <vector>

#include <reproc++/reproc.hpp>

#include "support/system.hpp"

namespace ingot::translator {

using Command = std::vector<std::string>;

Command operator+(Command command, const Command& more);

/// Splits at spaces, with quotes and backslashes as in a shell but no expansion. On Windows a backslash is a letter.
Command split_words(std::string_view line);

/// A program that cannot be started is an Error. It inherits no open file but the standard streams that `options` give
/// it. The result's destructor neither stops it nor waits for it.
reproc::process start_process(const Command& command, reproc::options options);

struct ProcessResult {
  /// As in ChildExit.
  std::string failure;
  /// Standard output and standard error.
  std::string output;
};

/// Waits for the program to end. One that cannot be started is an Error.
ProcessResult run_process(const Command& command);

} // namespace ingot::translator
