// The files besides its own that a model is read from.
#pragma once

#include <set>

#include "import/source.hpp"

namespace ingot::translator {

std::set<std::filesystem::path> external_files(const Source& source);

} // namespace ingot::translator
