#include "support/strings.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/ranges.h>

#include "support/system.hpp"

namespace ingot::translator {
namespace {

std::string without_control_characters(std::string_view raw) {
  std::string result;
  for (const char c : raw) {
    const auto byte = static_cast<unsigned char>(c);
    result += byte < ' ' || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return result;
}

} // namespace

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string to_string(const std::vector<int64_t>& numbers) { return fmt::format("[{}]", fmt::join(numbers, ", ")); }

std::string quoted_name(std::string_view name) {
  constexpr size_t longest = 200;
  return "'" + without_control_characters(name.substr(0, longest)) + (name.size() > longest ? "...'" : "'");
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-.,/:=+").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return std::string(word);
  // No path on Windows has a double quote, and its shells know no single one.
  if (is_windows && word.find_first_of("\"$`%") == std::string_view::npos)
    return '"' + without_control_characters(word) + '"';
  std::string result = "'";
  for (const char c : without_control_characters(word)) result += c == '\'' ? "'\\''" : std::string(1, c);
  return result + "'";
}

} // namespace ingot::translator
