#include "report/terminal.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include <unistd.h>

#include "report/format.hpp"
#include "support/error.hpp"

namespace ingot::translator {
namespace {

std::string_view environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) && environment("TERM") != "dumb"; }

std::string coloured(std::FILE* stream, Colour colour, const std::string& words) {
  if (!is_terminal(stream) || !environment("NO_COLOR").empty()) return words;
  return text("\x1b[{}m{}\x1b[0m", int(colour), words);
}

void print_message(Colour colour, const std::string& label, const std::string& message) {
  std::fflush(stdout);
  // Clearing the line removes a step's progress.
  fmt::print(stderr, "{}{} {}\n", is_terminal(stderr) ? "\r\x1b[K" : "", coloured(stderr, colour, label), message);
}

size_t character_count(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

} // namespace

std::string coloured(Colour colour, const std::string& words) { return coloured(stdout, colour, words); }

void print_note(const std::string& message) { print_message(Colour::cyan, "note:", message); }
void print_warning(const std::string& message) { print_message(Colour::yellow, "warning:", message); }
void print_error(const std::string& message) { print_message(Colour::red, "error:", message); }

void print_table(const std::vector<std::vector<std::string>>& rows, const std::string& alignment) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], character_count(row[i]));
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - character_count(row[i]), ' ');
      line += "  " + printable(alignment[i] == '<' ? row[i] + padding : padding + row[i]);
    }
    fmt::println("{}", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

Progress::Progress(const std::string& step) {
  if (!is_terminal(stderr)) return;
  ticker_ = std::jthread([step](const std::stop_token& stop) {
    using namespace std::chrono_literals;
    const auto start = std::chrono::steady_clock::now();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    while (!std::condition_variable_any().wait_for(lock, stop, 250ms, [&] { return stop.stop_requested(); })) {
      fmt::print(stderr, "\r\x1b[K{}... {} s", step, (std::chrono::steady_clock::now() - start) / 1s);
    }
    fmt::print(stderr, "\r\x1b[K");
  });
}

} // namespace ingot::translator
