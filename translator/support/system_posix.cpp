#if !defined(_WIN32)
#include "support/system.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>

#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#if defined(__APPLE__)
#include <mach-o/dyld.h>
#endif

#include "support/error.hpp"

namespace ingot::translator {
namespace fs = std::filesystem;
namespace {

#if defined(__APPLE__)
constexpr bool is_apple = true;
#else
constexpr bool is_apple = false;
#endif

std::string describe_exit(int status) {
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) return "ran out of time";
  if (WIFSIGNALED(status)) return text("was stopped by a signal ({})", strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status) == 0 ? "" : text("exited with status {}", WEXITSTATUS(status));
}

} // namespace

void prepare_streams() {}

fs::path own_program() {
#if defined(__APPLE__)
  uint32_t size = 0;
  _NSGetExecutablePath(nullptr, &size);
  std::string path(size, 0);
  _NSGetExecutablePath(path.data(), &size);
  static const fs::path program = fs::canonical(path.c_str());
#else
  static const fs::path program = fs::canonical("/proc/self/exe");
#endif
  return program;
}

fs::path user_cache_folder() {
  const char* const cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != 0) return fs::absolute(cache);
  const char* const home = std::getenv("HOME");
  return home != nullptr ? fs::path(home) / (is_apple ? "Library/Caches" : ".cache") : fs::path();
}

std::optional<FileIdentity> identify(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

fs::path make_private_folder(const fs::path& parent, const std::string& prefix) {
  std::string name = fs::absolute(parent) / (prefix + "XXXXXX");
  if (mkdtemp(name.data()) == nullptr) fail("cannot write in {}: {}", parent.string(), std::strerror(errno));
  return name;
}

std::shared_ptr<void> defer_interrupts() {
  sigset_t signals, before;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  return {nullptr, [before](void*) { pthread_sigmask(SIG_SETMASK, &before, nullptr); }};
}

ChildExit wait_for_any(std::span<const int> pids) {
  while (true) {
    int status = 0;
    const pid_t ended = waitpid(pids.size() == 1 ? pids[0] : -1, &status, 0);
    if (std::ranges::count(pids, ended) > 0) return {ended, describe_exit(status)};
    if (ended < 0 && errno != EINTR) fail("lost track of a process: {}", std::strerror(errno));
  }
}

SharedLibrary load_library(const std::string& path) {
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail("{}", dlerror());
  return {handle, dlclose};
}

void* find_symbol(const SharedLibrary& library, const char* name) { return dlsym(library.get(), name); }

std::string library_name(const std::string& stem, int version) {
  return is_apple ? text("lib{}.{}.dylib", stem, version) : text("lib{}.so.{}", stem, version);
}

} // namespace ingot::translator
#endif
