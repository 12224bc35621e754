// What the commands show their user. Colour and progress appear only on a terminal.
#pragma once

#include <string>
#include <thread>
#include <vector>

namespace ingot::translator {

enum class Colour { bold = 1, red = 31, green = 32, yellow = 33, cyan = 36 };

/// For standard output.
std::string coloured(Colour colour, const std::string& words);

/// Results go to standard output, and these three to standard error.
void print_note(const std::string& message);
void print_warning(const std::string& message);
void print_error(const std::string& message);

/// Prints rows in columns. `alignment` has a '<' or a '>' for each.
void print_table(const std::vector<std::vector<std::string>>& rows, const std::string& alignment);

/// Shows a step and the time that it has taken, for as long as it lives.
class Progress {
public:
  explicit Progress(const std::string& step);

private:
  std::jthread ticker_;
};

} // namespace ingot::translator
