// Tells a build system which files a translation has read.
#pragma once

#include "cli/model_flags.hpp"

namespace ingot::cli {

/// A rule in Make's syntax: `target` depends on the model, its external data, and the files given to flags.
std::string depfile(const std::string& target, const Source& source, const ModelFlags& flags);

/// Whether it is one rule with absolute paths and no recipe, as depfile() writes them.
bool is_depfile(std::string_view contents);

} // namespace ingot::cli
