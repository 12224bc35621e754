// How a command describes itself. Only parser.cpp includes CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace ingot::translator {}

namespace ingot::cli {
using namespace translator;

/// Part of the public interface.
enum class Exit : uint8_t { success = 0, mismatch = 1, refused = 2, code_failed = 3, internal_error = 4 };

struct Flag {
  /// "-o,--output-dir", or "MODEL" for a positional argument, which is required unless it is in square brackets.
  std::string names;
  /// How help calls the value; empty for a switch. "..." at its end lets the flag repeat.
  std::string value;
  std::string help;
  /// Gets each value, and refuses a bad one with fail().
  std::function<void(const std::string&)> take;
  /// The heading that help shows it under; empty to leave it out.
  std::string group = "Options";
};

using Flags = std::vector<Flag>;

Flags operator+(Flags flags, const Flags& more);
Flags grouped(const std::string& group, Flags flags);

inline auto sets(bool& target) {
  return [&target](const std::string&) { target = true; };
}
template <class T> auto stores(T& target) {
  return [&target](const std::string& value) { target = value; };
}
template <class T> auto appends(std::vector<T>& target) {
  return [&target](const std::string& value) { target.emplace_back(value); };
}

int64_t parse_integer(const std::string& word, int64_t least);
/// Finite, and not negative.
double parse_amount(const std::string& word);
/// The position of `word` among the choices.
size_t parse_choice(const std::string& word, const std::vector<std::string>& choices);

class Subcommand {
public:
  struct Help {
    std::string name;
    std::string summary;
    /// Follows the flags, and ends with examples.
    std::string details;
  };

  virtual ~Subcommand() = default;
  virtual Help help() const = 0;
  /// They store their values in this object.
  virtual Flags flags() = 0;
  virtual Exit run() = 0;

  /// The words after its name, as they were typed.
  std::vector<std::string> arguments;
};

std::unique_ptr<Subcommand> compile_command();
std::unique_ptr<Subcommand> inspect_command();
std::unique_ptr<Subcommand> run_command();
std::unique_ptr<Subcommand> verify_command();
std::unique_ptr<Subcommand> bench_command();
std::unique_ptr<Subcommand> quantize_command();
std::unique_ptr<Subcommand> migrate_command();
std::unique_ptr<Subcommand> config_command();

} // namespace ingot::cli
