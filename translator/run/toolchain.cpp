#include "run/toolchain.hpp"

#include <cstdlib>

#include "run/header_cache.hpp"
#include "run/installation.hpp"
#include "support/error.hpp"

namespace ingot::translator {
namespace {

/// Errors in templates run to megabytes, and only their start helps.
std::string shortened(const std::string& messages) {
  constexpr size_t limit = 6000;
  return messages.size() <= limit ? messages : messages.substr(0, limit) + "\n[...]";
}

} // namespace

Command default_compiler() {
  const char* const chosen = std::getenv("CXX");
  const Command words = split_words(chosen != nullptr ? chosen : "");
  return words.empty() ? Command{"c++"} : words;
}

void Toolchain::build(const std::vector<std::filesystem::path>& sources, const std::filesystem::path& program,
                      const Command& more_flags) const {
  const Command compile = compiler + Command{"-std=c++17"} + flags;
  Command line = compile + precompiled_header_flags(compile) + installation().include_flags() + more_flags;
  for (const std::filesystem::path& source : sources) line.push_back(source.string());
  const ProcessResult result = run_process(line + Command{"-o", program.string()});
  if (result.failure.empty()) return;
  throw BuildError(text("the compiler {} {}:\n{}", compiler[0], result.failure, shortened(result.output)),
                   result.output);
}

} // namespace ingot::translator
