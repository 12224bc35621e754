// The flags of the commands that build and run generated code.
#pragma once

#include "cli/model_flags.hpp"
#include "run/program.hpp"

namespace ingot::cli {

/// --cxx and --cxxflags, which are among the program's flags.
Flags compiler_flags(Toolchain& toolchain);
Flags program_flags(ProgramSettings& settings);

/// Imports a model for these inputs, with a note on each one that had to become a constant.
Model import_for(const NamedTensors& inputs, const Source& source, Options& options);

} // namespace ingot::cli
