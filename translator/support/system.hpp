// What the translator needs of the operating system and the standard library lacks. system_posix.cpp and
// system_windows.cpp define it.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace ingot::translator {

#if defined(_WIN32)
constexpr bool is_windows = true;
#else
constexpr bool is_windows = false;
#endif

/// Makes the standard streams pass bytes as they are, and colours to a terminal.
void prepare_streams();

/// The file of the running program.
std::filesystem::path own_program();

/// Where this user's programs keep what they can make again, or nothing.
std::filesystem::path user_cache_folder();

/// The device and the number on it, which all paths and links to one file have in common.
using FileIdentity = std::pair<uint64_t, uint64_t>;

/// Nothing for what is no regular file.
std::optional<FileIdentity> identify(const std::filesystem::path& path);

/// A new folder in `parent`, with a name that starts with `prefix`. On Windows it inherits its permissions, and
/// elsewhere no other user may enter it.
std::filesystem::path make_private_folder(const std::filesystem::path& parent, const std::string& prefix);

/// Holds back Ctrl-C and all other signals for as long as the result lives.
[[nodiscard]] std::shared_ptr<void> defer_interrupts();

struct ChildExit {
  int pid = 0;
  /// Empty on success, else "exited with status 1" or the like.
  std::string failure;
};

/// Waits for one of these children to end. reproc's own wait confuses signals with exit statuses, and would also wait
/// for a server that a compiler cache starts.
ChildExit wait_for_any(std::span<const int> pids);
inline ChildExit wait_for(int pid) { return wait_for_any({&pid, 1}); }

/// It is unloaded with the last copy.
using SharedLibrary = std::shared_ptr<void>;

/// A failure is an Error with the system's reason.
SharedLibrary load_library(const std::string& path);
/// Null if it has none of that name.
void* find_symbol(const SharedLibrary& library, const char* name);

/// The file name under which the system finds a library of this major version.
std::string library_name(const std::string& stem, int version);

} // namespace ingot::translator
