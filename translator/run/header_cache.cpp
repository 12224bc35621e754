#include "run/header_cache.hpp"

#include <algorithm>
#include <cstdlib>

#include <unistd.h>

#include "run/installation.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"

namespace ingot::translator {
namespace fs = std::filesystem;
namespace {

/// Each takes about 100 MB.
constexpr size_t kept_headers = 12;

fs::path cache_folder() {
  const char* const cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != 0) return fs::absolute(cache) / "ingot" / "headers";
  const char* const home = std::getenv("HOME");
  return home != nullptr ? fs::path(home) / ".cache" / "ingot" / "headers" : fs::path();
}

void drop_least_recently_used(const fs::path& cache) {
  std::error_code gone; // Another process may be doing the same.
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (const auto& entry : fs::directory_iterator(cache)) entries.emplace_back(entry.last_write_time(gone), entry);
  std::sort(entries.begin(), entries.end(), std::greater());
  for (size_t i = kept_headers; i < entries.size(); ++i) fs::remove_all(entries[i].second, gone);
}

} // namespace

Command precompiled_header_flags(const Command& compile) {
  // Read ahead of the kernels, xsimd misses the pragmas with which they silence it.
  if (std::ranges::any_of(compile, [](const std::string& word) { return word.starts_with("-W"); })) return {};
  const fs::path cache = cache_folder();
  std::error_code ignored;
  fs::create_directories(cache, ignored);
  if (access(cache.c_str(), W_OK) != 0) return {};

  // The macros tell the compiler's version, and what -march=native means on this machine.
  const fs::path target = installation().kernels / "ingot" / "simd" / "target.hpp";
  const std::string macros =
      run_process(compile + installation().include_flags() + Command{"-dM", "-E", "-xc++", target}).output;
  if (macros.find("#define INGOT_LANES 1\n") != std::string::npos) return {};
  const fs::path xsimd = fs::canonical(installation().xsimd / "xsimd");
  const auto version = fs::last_write_time(xsimd / "xsimd.hpp").time_since_epoch().count();
  const size_t key = std::hash<std::string>()(text("{} {} {} {}", join(compile), xsimd.string(), version, macros));

  const fs::path header = cache / text("{:016x}", key) / "vectors.hpp";
  const fs::path compiled = header.string() + ".gch";
  if (!fs::exists(compiled)) {
    write_file(header, "#include <xsimd/xsimd.hpp>\n");
    const TemporaryFolder draft(header.parent_path());
    const fs::path output = draft.path() / "vectors.gch";
    // If this fails, the build proper has the better message.
    const Command options = {"-isystem", xsimd.parent_path(), "-c", "-xc++-header", header, "-o", output};
    if (!run_process(compile + options).failure.empty()) return {};
    fs::rename(output, compiled);
    drop_least_recently_used(cache);
  }
  fs::last_write_time(header.parent_path(), fs::file_time_type::clock::now(), ignored);
  return {"-include", header.string()};
}

} // namespace ingot::translator
