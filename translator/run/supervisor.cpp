#include "run/supervisor.hpp"

#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>
#include <thread>

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/error.hpp"
#include "support/files.hpp"

namespace ingot::translator {
namespace fs = std::filesystem;
namespace {

using namespace std::chrono_literals;

sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGPIPE, SIGUSR1, SIGUSR2})
    sigaddset(&signals, signal);
  return signals;
}

/// Gives nothing in the child. In the parent it gives the child's status, once that has ended.
std::optional<int> fork_and_wait() {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) fail("cannot start a process: {}", std::strerror(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent) raise(SIGTERM);
    return std::nullopt;
  }
  const sigset_t signals = watched_signals();
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&signals, nullptr);
    if (signal > 0 && signal != SIGCHLD) kill(child, signal);
  }
  return status;
}

/// Without those that have a session of their own, as the server of a compiler cache does.
std::vector<pid_t> children() {
  std::vector<pid_t> found;
  std::error_code unreadable;
  for (const fs::path& process : fs::directory_iterator("/proc", unreadable)) {
    // "pid (name) state parent group session ...", where the name may hold anything.
    std::string line;
    std::getline(std::ifstream(process / "stat"), line, '\0');
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    pid_t group = 0;
    pid_t session = 0;
    if (fields >> state >> parent >> group >> session && parent == getpid() && session == getsid(0))
      found.push_back(std::stoi(line));
  }
  return found;
}

/// Each orphan becomes a child of this process, so this reaches the compiler behind a driver too.
void stop_descendants() {
  const auto start = std::chrono::steady_clock::now();
  std::set<pid_t> asked;
  while (true) {
    pid_t ended = 0;
    while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) continue;
    const std::vector<pid_t> running = ended == 0 ? children() : std::vector<pid_t>();
    const auto waited = std::chrono::steady_clock::now() - start;
    if (running.empty() || waited > 10s) return;
    for (const pid_t child : running) {
      // A compiler that is asked first removes its own temporary files.
      if (asked.insert(child).second) kill(child, SIGTERM);
      if (waited > 1s) kill(child, SIGKILL);
    }
    std::this_thread::sleep_for(5ms);
  }
}

[[noreturn]] void end_with(int status) {
  if (WIFSIGNALED(status)) {
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(WTERMSIG(status), SIG_DFL);
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, WTERMSIG(status));
    pthread_sigmask(SIG_SETMASK, &others, nullptr);
    raise(WTERMSIG(status));
  }
  // The first process of a container cannot signal itself.
  _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

} // namespace

void supervise() {
  std::fflush(nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  const sigset_t signals = watched_signals();
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &signals, &before);

  // The caller knows only this process, and may end it with SIGKILL. So the one that cleans up is another.
  if (const auto status = fork_and_wait()) end_with(*status);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  TemporaryFolder::start_list();
  if (const auto status = fork_and_wait()) {
    stop_descendants();
    TemporaryFolder::remove_listed();
    end_with(*status);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

} // namespace ingot::translator
