// Builds generated code with the user's compiler.
#pragma once

#include <filesystem>

#include "support/error.hpp"
#include "support/process.hpp"

namespace ingot::translator {

struct BuildError : Error {
  BuildError(const std::string& message, std::string output) : Error(message), messages(std::move(output)) {}
  /// All that the compiler said, of which what() has the start.
  std::string messages;
};

/// $CXX, or else c++.
Command default_compiler();

struct Toolchain {
  Command compiler = default_compiler();
  /// Follow -std=c++17, for compiling and linking alike.
  Command flags = {"-O2", "-march=native"};
  /// Comes before each built program on its command line: qemu-aarch64, say.
  Command emulator;

  /// Compiles and links. A failure is a BuildError with the compiler's messages.
  void build(const std::vector<std::filesystem::path>& sources, const std::filesystem::path& program,
             const Command& more_flags) const;
};

} // namespace ingot::translator
