#include "cli/shape_text.hpp"

#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::cli {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string trimmed(const std::string& word) {
  constexpr const char* spaces = " \t\r\n";
  const size_t first = word.find_first_not_of(spaces);
  return first == std::string::npos ? "" : word.substr(first, word.find_last_not_of(spaces) + 1 - first);
}

/// What lies between `open` and the last character, if `word` has that form.
std::optional<std::string> inside(const std::string& word, const std::string& open, char close) {
  if (word.size() <= open.size() || !word.starts_with(open) || !word.ends_with(close)) return std::nullopt;
  return trimmed(word.substr(open.size(), word.size() - open.size() - 1));
}

/// The list in brackets, which may follow an element type.
std::optional<std::string> bracketed_list(const std::string& shape) {
  const std::string list = inside(shape, "torch.Size(", ')').value_or(shape);
  const std::string type = list.substr(0, list.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789 "));
  if (auto extents = inside(list, type + "[", ']')) return extents;
  if (auto extents = inside(list, "(", ')')) return extents;
  return inside(list, "{", '}');
}

bool has_beside_digit(const std::string& list, char mark) {
  for (size_t i = 1; i + 1 < list.size(); ++i) {
    if (list[i] == mark && (is_digit(list[i - 1]) || is_digit(list[i + 1]))) return true;
  }
  return false;
}

/// A name may hold any of these but a comma, so only the first that fits separates.
std::string separator_of(const std::string& list, bool is_bracketed) {
  const auto has = [&](std::string_view mark) { return list.find(mark) != std::string::npos; };
  const bool is_numeric = list.find_first_not_of("0123456789.-? xX*") == std::string::npos;
  if (has(",")) return ",";
  if (has("×")) return "×";
  if (has("x") && (is_numeric || !is_bracketed || has_beside_digit(list, 'x'))) return "x";
  if (has("X") && (is_numeric || has_beside_digit(list, 'X'))) return "X";
  if (is_numeric && has("*")) return "*";
  return is_numeric && !has(" ..") ? " " : ",";
}

ExtentChoice parse_extent(const std::string& word) {
  if (word == "?" || word == "None") return {};
  if (word == "-1")
    fail("an extent is at least 0; for one that varies give a range such as 1..256, or ? for the model's own");
  if (is_digit(word[0]) || word[0] == '-' || word[0] == '.') return {.range = parse_range(word)};
  return {.name = inside(word, "'", '\'').value_or(inside(word, "\"", '"').value_or(word))};
}

} // namespace

SizeRange parse_range(const std::string& word) {
  const size_t dots = word.find("..");
  const int64_t lower = parse_integer(trimmed(word.substr(0, dots)), 0);
  return {lower, dots == std::string::npos ? lower : parse_integer(trimmed(word.substr(dots + 2)), lower)};
}

std::vector<ExtentChoice> parse_shape(const std::string& shape) {
  const std::optional<std::string> bracketed = bracketed_list(trimmed(shape));
  const std::string list = bracketed.value_or(trimmed(shape));
  const std::string separator = separator_of(list, bracketed.has_value());
  if (separator != "," && list.ends_with(separator)) fail("{} lacks an extent", quoted_name(shape));
  std::vector<ExtentChoice> extents;
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(separator, start), list.size());
    const std::string word = trimmed(list.substr(start, end - start));
    if (word.empty() && separator != " ") fail("{} lacks an extent", quoted_name(shape));
    if (!word.empty()) extents.push_back(parse_extent(word));
    start = end + separator.size();
  }
  return extents;
}

} // namespace ingot::cli
