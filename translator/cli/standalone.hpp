// Makes generated code independent of any installation.
#pragma once

#include "cli/command.hpp"
#include "emit/emit.hpp"

namespace ingot::cli {

/// Copies of the headers that these files include, directly or not, and their licences. They find each other by
/// relative paths, so a compiler needs no flag for them.
std::vector<GeneratedFile> standalone_files(const std::vector<GeneratedFile>& generated);

} // namespace ingot::cli
