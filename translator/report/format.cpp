#include "report/format.hpp"

#include <algorithm>
#include <cctype>

#include "support/error.hpp"

namespace ingot::translator {
namespace {

/// Three significant digits, with the first of `units` that keeps the number below 1000.
std::string scaled(double value, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return value >= 999.5 ? text("{:.0f}{}", value, *unit) : text("{:.3g}{}", value, *unit);
}

} // namespace

std::string printable(std::string words) {
  std::ranges::replace_if(
      words, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, '?');
  return words;
}

std::string indented(const std::string& lines, size_t spaces) {
  const size_t end = lines.find('\n');
  const std::string first = std::string(spaces, ' ') + printable(lines.substr(0, end));
  return end == std::string::npos ? first : first + "\n" + indented(lines.substr(end + 1), spaces);
}

std::string format_bytes(int64_t bytes) { return scaled(double(bytes), {" B", " kB", " MB", " GB", " TB"}); }
std::string format_count(int64_t count) { return scaled(double(count), {"", " k", " M", " G", " T"}); }
std::string format_seconds(double seconds) { return scaled(seconds * 1e9, {" ns", " µs", " ms", " s"}); }

} // namespace ingot::translator
