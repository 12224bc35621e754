// Reads command lines. A bad one is an Error.
#pragma once

#include "cli/command.hpp"

namespace ingot::cli {

/// The command to run, which has taken its flags; or null once --help or --version has been answered.
Subcommand* parse_command_line(int count, char** words, const std::vector<std::unique_ptr<Subcommand>>& commands);

void parse_flags(const std::vector<std::string>& words, const Flags& flags);

} // namespace ingot::cli
