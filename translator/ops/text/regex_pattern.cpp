#include "ops/text/regex_pattern.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <optional>
#include <set>

#include "ingot/kernels/text/letter_case.hpp"
#include "ir/limits.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {
namespace {

using Kind = Pattern::Kind;
using Ranges = std::vector<Pattern::Range>;

constexpr int32_t last_code_point = 0x10FFFF;
constexpr int most_repetitions = 1000;

Ranges complement(Ranges ranges) {
  std::sort(ranges.begin(), ranges.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  Ranges rest;
  int32_t next = 0;
  for (const auto& range : ranges) {
    if (range.first > next) rest.push_back({next, range.first - 1});
    next = std::max(next, range.last + 1);
  }
  if (next <= last_code_point) rest.push_back({next, last_code_point});
  return rest;
}

/// The sets of letters that differ only in case, such as K, k and the kelvin sign.
std::vector<std::set<int32_t>> case_orbits() {
  std::map<int32_t, std::set<int32_t>> by_small_letter;
  const auto add = [&](int32_t letter) {
    const int32_t small = detail::in_case(detail::in_case(letter, LetterCase::upper), LetterCase::lower);
    const bool is_turkish = letter == U'İ' || letter == U'ı'; // Unicode's case folding leaves these alone.
    if (!is_turkish) by_small_letter[small].insert({letter, small});
  };
  for (const detail::Capitals& range : detail::capitals) {
    for (int32_t letter = range.first; letter <= range.last; ++letter) add(letter);
  }
  for (const detail::Variant& variant : detail::variants_to_lower) add(variant.letter);
  for (const detail::Variant& variant : detail::variants_to_upper) add(variant.letter);
  std::vector<std::set<int32_t>> orbits;
  orbits.reserve(by_small_letter.size());
  for (auto& [small, orbit] : by_small_letter) orbits.push_back(std::move(orbit));
  return orbits;
}

Ranges in_both_cases(const Ranges& ranges) {
  static const std::vector<std::set<int32_t>> orbits = case_orbits();
  const auto is_listed = [&](int32_t letter) {
    return std::ranges::any_of(ranges,
                               [&](const auto& range) { return range.first <= letter && letter <= range.last; });
  };
  Ranges all = ranges;
  for (const std::set<int32_t>& orbit : orbits) {
    if (std::ranges::none_of(orbit, is_listed)) continue;
    for (const int32_t letter : orbit) all.push_back({letter, letter});
  }
  return complement(complement(all));
}

/// The classes of ASCII characters, by their POSIX name or the letter of their escape.
std::optional<Ranges> named_class(std::string_view name) {
  using namespace std::string_view_literals;
  constexpr std::pair<std::string_view, std::string_view> ends_of_ranges[] = {{"alnum", "09AZaz"},
                                                                              {"alpha", "AZaz"},
                                                                              {"ascii", "\0\x7f"sv},
                                                                              {"blank", "\t\t  "},
                                                                              {"digit", "09"},
                                                                              {"graph", "!~"},
                                                                              {"lower", "az"},
                                                                              {"print", " ~"},
                                                                              {"upper", "AZ"},
                                                                              {"punct", "!/:@[`{~"},
                                                                              {"space", "\t\r  "},
                                                                              {"word", "09AZaz__"},
                                                                              {"xdigit", "09AFaf"},
                                                                              {"d", "09"},
                                                                              {"w", "09AZaz__"},
                                                                              {"s", "\t\n\f\r  "},
                                                                              {"cntrl", "\0\x1f\x7f\x7f"sv}};
  for (const auto& [known, ends] : ends_of_ranges) {
    if (known != name) continue;
    Ranges ranges;
    for (size_t i = 0; i < ends.size(); i += 2) ranges.push_back({ends[i], ends[i + 1]});
    return ranges;
  }
  return std::nullopt;
}

class Parser {
public:
  explicit Parser(const std::string& source) : source_(source), rest_(source) {}

  Pattern whole() {
    Pattern pattern = choice();
    if (!rest_.empty()) refuse("a ) has no (");
    return pattern;
  }

private:
  struct Flags {
    bool ignore_case = false;
    bool dot_takes_newline = false;
  };

  [[noreturn]] void refuse(const std::string& reason) const {
    fail("cannot use the regular expression {}: {}", quoted_name(source_), reason);
  }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  std::string_view take_through(std::string_view closing) {
    const size_t size = rest_.find(closing);
    if (size == std::string_view::npos) refuse(text("a {} is missing", closing));
    const std::string_view inside = rest_.substr(0, size);
    rest_.remove_prefix(size + closing.size());
    return inside;
  }

  int32_t code_point() {
    if (rest_.empty()) refuse("it ends too early");
    const auto lead = static_cast<uint8_t>(rest_[0]);
    const size_t size = lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    int32_t value = size == 1 ? lead : lead & (0x7F >> size);
    if (size > rest_.size()) refuse("it is not UTF-8");
    for (size_t i = 1; i < size; ++i) value = value << 6 | (rest_[i] & 0x3F);
    if (value > last_code_point) refuse("it is not UTF-8");
    rest_.remove_prefix(size);
    return value;
  }

  std::optional<int> number(int base, size_t most_digits = std::string_view::npos) {
    int value = 0;
    const std::string_view digits = rest_.substr(0, most_digits);
    const auto [next, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
    if (error != std::errc() || rest_[0] == '-') return std::nullopt;
    rest_.remove_prefix(next - rest_.data());
    return value;
  }

  /// One character, perhaps written as an escape.
  int32_t character() {
    if (!take("\\")) return code_point();
    if (take("x")) {
      const bool braced = take("{");
      const std::optional<int> value = number(16, braced ? 8 : 2);
      if (!value || *value > last_code_point || (braced && !take("}"))) refuse("a \\x has no valid number");
      return *value;
    }
    if (rest_.starts_with('0')) return number(8, 3).value_or(0);
    const int32_t letter = code_point();
    if (letter >= 0x80 || std::isalnum(letter) == 0) return letter;
    const size_t control = std::string_view("atnvfr").find(static_cast<char>(letter));
    if (control == std::string_view::npos) refuse(text("\\{} is not supported", static_cast<char>(letter)));
    return "\a\t\n\v\f\r"[control];
  }

  std::optional<Ranges> class_escape() {
    if (rest_.size() < 2 || rest_[0] != '\\') return std::nullopt;
    const auto letter = static_cast<uint8_t>(rest_[1]);
    const std::optional<Ranges> ranges = named_class(std::string(1, static_cast<char>(std::tolower(letter))));
    if (!ranges) return std::nullopt;
    rest_.remove_prefix(2);
    return std::isupper(letter) != 0 ? complement(*ranges) : *ranges;
  }

  Ranges bracket_item() {
    if (std::optional<Ranges> ranges = class_escape()) return *ranges;
    if (rest_.find(":]") != std::string_view::npos && take("[:")) {
      const bool negated = take("^");
      const std::optional<Ranges> ranges = named_class(take_through(":]"));
      if (!ranges) refuse("it names an unknown class");
      return negated ? complement(*ranges) : *ranges;
    }
    const int32_t first = character();
    const int32_t last = !rest_.starts_with("-]") && take("-") ? character() : first;
    if (last < first) refuse("a range runs backwards");
    return {{first, last}};
  }

  Pattern characters(const Ranges& ranges) const {
    return {.kind = Kind::characters, .ranges = flags_.ignore_case ? in_both_cases(ranges) : ranges};
  }

  Pattern all_but(const Ranges& ranges) const {
    return {.kind = Kind::characters, .ranges = complement(characters(ranges).ranges)};
  }

  Pattern brackets() {
    const bool negated = take("^");
    Ranges ranges;
    do {
      const Ranges item = bracket_item();
      ranges.insert(ranges.end(), item.begin(), item.end());
    } while (!take("]"));
    return negated ? all_but(ranges) : characters(ranges);
  }

  void read_flags() {
    for (bool on = true; !rest_.starts_with(':') && !rest_.starts_with(')');) {
      if (take("-")) {
        on = false;
      } else if (take("i")) {
        flags_.ignore_case = on;
      } else if (take("s")) {
        flags_.dot_takes_newline = on;
      } else if (!take("U")) {
        refuse("of what may follow (?, only names and the flags i, s and U are supported");
      }
    }
  }

  Pattern group() {
    const Flags outer = flags_;
    if (take("?P<") || (!rest_.starts_with("?<=") && !rest_.starts_with("?<!") && take("?<"))) {
      take_through(">");
    } else if (take("?")) {
      read_flags();
      if (take(")")) return {Kind::sequence};
      take(":");
    }
    if (++depth_ > limits::nesting) refuse("its groups nest too deeply");
    Pattern inner = choice();
    --depth_;
    if (!take(")")) refuse("a ) is missing");
    flags_ = outer;
    return inner;
  }

  Pattern atom() {
    if (take("(")) return group();
    if (take("[")) return brackets();
    if (take(".")) return all_but(flags_.dot_takes_newline ? Ranges{} : Ranges{{'\n', '\n'}});
    if (take("^") || take("\\A")) return {Kind::beginning};
    if (take("$") || take("\\z")) return {Kind::end};
    if (take("\\b")) return {Kind::boundary};
    if (take("\\B")) return {Kind::no_boundary};
    if (const std::optional<Ranges> ranges = class_escape()) return characters(*ranges);
    if (counts()) refuse("a repetition has nothing to repeat");
    const int32_t letter = character();
    return characters({{letter, letter}});
  }

  std::optional<std::pair<int, int>> counts() {
    if (take("*")) return std::pair(0, Pattern::unbounded);
    if (take("+")) return std::pair(1, Pattern::unbounded);
    if (take("?")) return std::pair(0, 1);
    const std::string_view before = rest_;
    if (const std::optional<int> least = take("{") ? number(10) : std::nullopt) {
      const int most = take(",") ? number(10).value_or(Pattern::unbounded) : *least;
      if (take("}")) {
        if (std::max(*least, most) > most_repetitions || (most != Pattern::unbounded && most < *least))
          refuse("a repetition has impossible counts");
        return std::pair(*least, most);
      }
    }
    rest_ = before;
    return std::nullopt;
  }

  Pattern sequence() {
    Pattern pattern{Kind::sequence};
    while (!rest_.empty() && !rest_.starts_with('|') && !rest_.starts_with(')')) {
      Pattern& part = pattern.parts.emplace_back(atom());
      if (const auto repeated = counts()) {
        part = {.kind = Kind::repeat, .parts = {part}, .least = repeated->first, .most = repeated->second};
        take("?");
      }
    }
    return pattern;
  }

  Pattern choice() {
    Pattern pattern{Kind::choice};
    do {
      pattern.parts.push_back(sequence());
    } while (take("|"));
    return pattern;
  }

  const std::string& source_;
  std::string_view rest_;
  Flags flags_;
  int64_t depth_ = 0;
};

} // namespace

Pattern parse_pattern(const std::string& source) { return Parser(source).whole(); }

} // namespace ingot::translator
