#include "cli/command.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::cli {
namespace {

template <class T> bool parses_whole(const std::string& word, T& value) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc() && end == word.data() + word.size();
}

} // namespace

Flags operator+(Flags flags, const Flags& more) {
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

Flags grouped(const std::string& group, Flags flags) {
  for (Flag& flag : flags) flag.group = group;
  return flags;
}

int64_t parse_integer(const std::string& word, int64_t least) {
  int64_t value = 0;
  if (!parses_whole(word, value) || value < least) {
    fail("{} is not a whole number of at least {}", quoted_name(word), least);
  }
  return value;
}

double parse_amount(const std::string& word) {
  double value = 0;
  if (!parses_whole(word, value) || !std::isfinite(value) || value < 0) {
    fail("{} is not a number of at least 0", quoted_name(word));
  }
  return value;
}

size_t parse_choice(const std::string& word, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, word);
  if (found == choices.end()) fail("{} is not one of {}", quoted_name(word), join(choices));
  return found - choices.begin();
}

} // namespace ingot::cli
