// Where the headers are that generated code includes.
#pragma once

#include <filesystem>

#include "support/process.hpp"

namespace ingot::translator {

struct Installation {
  std::filesystem::path kernels; ///< Holds the folder ingot/.
  std::filesystem::path share;   ///< Holds cmake/, licenses/ and web/.

  Command include_flags() const { return {"-I" + kernels.generic_string()}; }
};

/// For the program PREFIX/bin/ingot these are PREFIX/include and PREFIX/share/ingot, in a build folder too.
const Installation& installation();

} // namespace ingot::translator
