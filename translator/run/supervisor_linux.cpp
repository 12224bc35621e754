#if defined(__linux__)
#include "run/supervisor.hpp"

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <sstream>
#include <thread>

#include <fcntl.h>
#include <reproc++/drain.hpp>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace ingot::translator {
namespace fs = std::filesystem;
namespace {

using namespace std::chrono_literals;

/// In the supervisor's environment: the process that it cleans up after.
constexpr const char* owner_variable = "INGOT_SUPERVISED_PID";
/// In the environment of all that the owner starts: the path of the supervisor's pipe.
constexpr const char* pipe_variable = "INGOT_SUPERVISOR_PIPE";

// The owner's side.

reproc::process* supervisor = nullptr;
pid_t supervisor_pid = 0;
pthread_t main_thread;

/// Also runs in a signal handler, so it makes only system calls.
void await_supervisor() {
  if (supervisor->close(reproc::stream::in)) return;
  while (waitpid(supervisor_pid, nullptr, 0) < 0 && errno == EINTR) continue;
  while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
}

void end_by_signal(int signal) {
  // The main thread must stop, or it would go on to start programs.
  if (pthread_equal(pthread_self(), main_thread) == 0) {
    pthread_kill(main_thread, signal);
    return;
  }
  await_supervisor();
  std::signal(signal, SIG_DFL);
  sigset_t others;
  sigfillset(&others);
  sigdelset(&others, signal);
  pthread_sigmask(SIG_SETMASK, &others, nullptr);
  raise(signal);
  // The first process of a container cannot signal itself.
  _exit(128 + signal);
}

void catch_signals() {
  main_thread = pthread_self();
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGPIPE, SIGUSR1, SIGUSR2}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = end_by_signal;
    action.sa_flags = SA_RESTART;
    sigfillset(&action.sa_mask);
    sigaction(signal, &action, nullptr);
  }
}

/// A pipe must not get the number of a standard stream that the caller has closed.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

// The supervisor's side.

/// What a file of /proc holds, or nothing if its process has gone.
std::string process_file(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

/// The processes that the owner has started, directly or not, and that still run. Each orphan becomes the owner's
/// child while that lives, and is known by its environment after that. One with a session of its own, such as the
/// server of a compiler cache, does not count.
std::set<pid_t> descendants(pid_t owner, const std::string& pipe) {
  const std::string mark = text("{}={}", pipe_variable, pipe) + '\0';
  std::set<pid_t> found;
  std::error_code unreadable;
  for (const fs::path& process : fs::directory_iterator("/proc", unreadable)) {
    const pid_t pid = std::atoi(process.filename().c_str());
    if (pid <= 0 || pid == getpid() || getsid(pid) != getsid(0)) continue;
    // "pid (name) state parent ...", where the name may hold anything.
    const std::string status = process_file(process / "stat");
    std::istringstream fields(status.substr(status.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    if (!(fields >> state >> parent) || state == 'Z') continue;
    if (parent == owner || process_file(process / "environ").find(mark) != std::string::npos) found.insert(pid);
  }
  return found;
}

void stop_descendants(pid_t owner, const std::string& pipe, const std::set<pid_t>& spared) {
  const auto start = std::chrono::steady_clock::now();
  std::set<pid_t> asked;
  while (true) {
    std::set<pid_t> running = descendants(owner, pipe);
    for (const pid_t pid : spared) running.erase(pid);
    const auto waited = std::chrono::steady_clock::now() - start;
    if (running.empty() || waited > 10s) return;
    for (const pid_t pid : running) {
      // A compiler that is asked first removes its own temporary files.
      if (asked.insert(pid).second) kill(pid, SIGTERM);
      if (waited > 1s) kill(pid, SIGKILL);
    }
    std::this_thread::sleep_for(5ms);
  }
}

/// Returns when no process has the pipe open.
void read_folders(std::vector<fs::path>& folders) {
  std::cin.clear();
  std::clearerr(stdin);
  // An entry that was cut short would name a folder further up.
  for (std::string path; std::getline(std::cin, path, '\0') && !std::cin.eof();) folders.emplace_back(path);
}

} // namespace

void supervise() {
  fill_closed_streams();
  std::signal(SIGCHLD, SIG_DFL);
  reproc::options options;
  options.env.extra = std::map<std::string, std::string>{{owner_variable, std::to_string(getpid())}};
  options.redirect.err.type = reproc::redirect::discard;
  static reproc::process started = start_process({own_program()}, std::move(options));
  supervisor = &started;
  supervisor_pid = started.pid().first;

  std::string pipe;
  const std::error_code error = reproc::drain(started, reproc::sink::string(pipe), reproc::sink::null);
  if (error || pipe.empty()) fail("cannot start the process that cleans up after this one");
  setenv(pipe_variable, pipe.c_str(), 1);
  TemporaryFolder::list_in(pipe);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  catch_signals();
  std::atexit(await_supervisor);
}

void join_supervisor() {
  if (const char* const pipe = std::getenv(pipe_variable)) TemporaryFolder::list_in(pipe);
}

bool is_supervisor() { return std::getenv(owner_variable) != nullptr; }

void run_supervisor() {
  const pid_t owner = getppid();
  const char* const expected = std::getenv(owner_variable);
  if (expected == nullptr || expected != std::to_string(owner)) return;
  // Out of the reach of Ctrl-C, and of whatever else is sent to the whole job.
  setpgid(0, 0);
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const std::string pipe = fs::canonical("/proc/self") / "fd" / "0";
  // The owner may have inherited children, such as the tee of `ingot verify > >(tee log)`.
  const std::set<pid_t> spared = descendants(owner, pipe);
  fmt::print("{}", pipe);
  std::fflush(stdout);
  dup2(STDERR_FILENO, STDOUT_FILENO); // The owner reads up to the end.

  std::vector<fs::path> folders;
  read_folders(folders);
  stop_descendants(owner, pipe, spared);
  read_folders(folders);
  std::error_code ignored;
  for (const fs::path& folder : folders) fs::remove_all(folder, ignored);
}

} // namespace ingot::translator
#endif
