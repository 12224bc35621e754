#include "run/workers.hpp"

#include <cstring>
#include <map>

#include <sys/wait.h>
#include <unistd.h>

#include "run/process.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace ingot::translator {
namespace {

pid_t start(const Batch& batch, const Work& work, const std::filesystem::path& folder) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) fail("cannot start a process: {}", std::strerror(errno));
  if (child > 0) return child;
  try {
    write_file(folder / std::to_string(getpid()), work.perform(batch));
  } catch (const std::exception& error) {
    fmt::println(stderr, "{}", error.what());
    _exit(1);
  }
  _exit(0);
}

} // namespace

void run_in_workers(std::deque<Batch> batches, size_t jobs, const Work& work) {
  const TemporaryFolder results;
  std::map<pid_t, Batch> running;
  while (!batches.empty() || !running.empty()) {
    for (; !batches.empty() && running.size() < jobs; batches.pop_front()) {
      running[start(batches.front(), work, results.path())] = batches.front();
    }
    int status = 0;
    const pid_t child = wait(&status);
    if (child < 0 && errno != EINTR) fail("lost track of a process: {}", std::strerror(errno));
    const auto finished = running.extract(child);
    if (!finished) continue;

    const Batch& batch = finished.mapped();
    if (status == 0) {
      work.done(batch, read_file(results.path() / std::to_string(child)));
    } else if (batch.size() == 1) {
      work.crashed(batch[0], describe_exit(status));
    } else {
      const auto middle = batch.begin() + std::ssize(batch) / 2;
      batches.emplace_front(middle, batch.end());
      batches.emplace_front(batch.begin(), middle);
    }
  }
}

} // namespace ingot::translator
