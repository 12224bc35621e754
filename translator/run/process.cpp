#include "run/process.hpp"

#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/error.hpp"
#include "support/files.hpp"

namespace ingot::translator {

std::string describe_exit(int status) {
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) return "ran out of time";
  if (WIFSIGNALED(status)) return text("was stopped by a signal ({})", strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status) == 0 ? "" : text("exited with status {}", WEXITSTATUS(status));
}

Command split_words(std::string_view line) {
  Command words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char letter = line[i];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter))) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else {
      const bool escapes = letter == '\\' && quote != '\'' && i + 1 < line.size();
      words.back() += escapes ? line[++i] : letter;
    }
  }
  if (quote != 0) fail("a quote is not closed in: {}", line);
  return words;
}

ProcessResult run_process(const Command& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  const TemporaryFolder folder;
  const std::filesystem::path log = folder.path() / "output";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t process = 0;
  const int error = posix_spawnp(&process, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot start {}: {}", command[0], std::strerror(error));

  int status = 0;
  while (waitpid(process, &status, 0) < 0) {
    if (errno != EINTR) fail("lost track of {}: {}", command[0], std::strerror(errno));
  }
  return {describe_exit(status), read_file(log)};
}

} // namespace ingot::translator
