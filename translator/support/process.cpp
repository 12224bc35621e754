#include "support/process.hpp"

#include "support/error.hpp"
#include "support/files.hpp"

namespace ingot::translator {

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
      const bool escapes = !is_windows && letter == '\\' && quote != '\'' && i + 1 < line.size();
      words.back() += escapes ? line[++i] : letter;
    }
  }
  if (quote != 0) fail("a quote is not closed in: {}", line);
  return words;
}

reproc::process start_process(const Command& command, reproc::options options) {
  options.stop.first = {reproc::stop::wait, reproc::milliseconds(0)};
  reproc::process process;
  if (const std::error_code error = process.start(command, options))
    fail("cannot start {}: {}", command[0], error.message());
  return process;
}

ProcessResult run_process(const Command& command) {
  const TemporaryFolder folder;
  const std::string log = (folder.path() / "output").string();
  reproc::options options;
  options.redirect.in.type = reproc::redirect::discard;
  options.redirect.out.path = log.c_str();
  options.redirect.err.type = reproc::redirect::stdout_;
  reproc::process process = start_process(command, std::move(options));
  return {wait_for(process.pid().first).failure, read_file(log)};
}

} // namespace ingot::translator
