// Where the headers are that generated code includes.
#pragma once

#include <filesystem>

#include "support/process.hpp"

namespace ingot::translator {

struct Installation {
  std::filesystem::path kernels; ///< Holds the folder ingot/.
  std::filesystem::path xsimd;   ///< Holds the folder xsimd/, and nothing that could shadow a library of the user's.

  Command include_flags() const { return {"-I" + kernels.string(), "-isystem", xsimd.string()}; }
};

/// For the program PREFIX/bin/ingot these are PREFIX/include and PREFIX/share/ingot/include, in a build folder too.
const Installation& installation();

} // namespace ingot::translator
