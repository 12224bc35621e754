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

/// Each takes about 40 MB.
constexpr size_t kept_headers = 12;

/// In C++20, clang 14 sees two __builtin_va_list if <stdarg.h> comes only after the precompiled header.
constexpr const char* header_text = "#include <stdarg.h>\n#include \"ingot/simd/x86/intrinsics.hpp\"\n";

void drop_least_recently_used(const fs::path& cache) {
  std::error_code gone; // Another process may be doing the same.
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (const auto& entry : fs::directory_iterator(cache)) entries.emplace_back(entry.last_write_time(gone), entry);
  std::sort(entries.begin(), entries.end(), std::greater());
  for (size_t i = kept_headers; i < entries.size(); ++i) fs::remove_all(entries[i].second, gone);
}

} // namespace

Command precompiled_header_flags(const Command& compile) {
  if (user_cache_folder().empty()) return {};
  const fs::path cache = user_cache_folder() / "ingot" / "headers";
  std::error_code ignored;
  fs::create_directories(cache, ignored);
  if (access(cache.string().c_str(), W_OK) != 0) return {};

  // The macros tell the compiler's version, and what -march=native means on this machine.
  const fs::path target = installation().kernels / "ingot" / "simd" / "target.hpp";
  const std::string macros =
      run_process(compile + installation().include_flags() + Command{"-dM", "-E", "-xc++", target.string()}).output;
  if (macros.find("#define INGOT_SIMD_FLOATS \"x86/") == std::string::npos) return {};
  const fs::path source = target.parent_path() / "x86" / "intrinsics.hpp";
  const size_t key =
      std::hash<std::string>()(join(compile) + header_text + source.string() + read_file(source) + macros);

  const fs::path header = cache / text("{:016x}", key) / "vectors.hpp";
  const fs::path compiled = header.string() + ".gch";
  if (!fs::exists(compiled)) {
    write_file(header, header_text);
    const TemporaryFolder draft(header.parent_path());
    const fs::path output = draft.path() / "vectors.gch";
    // If this fails, the build proper has the better message.
    const Command options = {"-c", "-xc++-header", header.string(), "-o", output.string()};
    if (!run_process(compile + installation().include_flags() + options).failure.empty()) return {};
    fs::rename(output, compiled);
    drop_least_recently_used(cache);
  }
  fs::last_write_time(header.parent_path(), fs::file_time_type::clock::now(), ignored);
  return {"-include", header.string()};
}

} // namespace ingot::translator
