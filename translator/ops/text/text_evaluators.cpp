#include "ops/text/text_evaluators.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <locale>

#include "ingot/kernels/text/automaton.hpp"
#include "ingot/kernels/text/case_mapping.hpp"
#include "ops/text/regex_automaton.hpp"

namespace ingot::translator {
namespace {

constexpr size_t nowhere = std::string_view::npos;

/// From the UTF-8 of a letter to that of its partner.
using CaseMap = std::map<std::string, std::string, std::less<>>;

struct CaseMaps {
  CaseMap to_lower;
  CaseMap to_upper;

  CaseMaps() {
    const auto add = [](CaseMap& map, int32_t from, int32_t to) {
      const std::vector<int> key = utf8(from);
      const std::vector<int> partner = utf8(to);
      map.try_emplace(std::string(key.begin(), key.end()), partner.begin(), partner.end());
    };
    for (const auto& [first, last, distance] : detail::capitals) {
      for (int32_t capital = first; capital <= last; capital += distance == 1 ? 2 : 1) {
        add(to_lower, capital, capital + distance);
        add(to_upper, capital + distance, capital);
      }
    }
    for (const auto& [letter, partner] : detail::variants_to_lower) add(to_lower, letter, partner);
    for (const auto& [letter, partner] : detail::variants_to_upper) add(to_upper, letter, partner);
  }
};

const CaseMaps& case_maps() {
  static const CaseMaps maps;
  return maps;
}

/// No character's UTF-8 is a part of another's, so nothing needs decoding, and stray bytes stay as they are.
void replace_letters(Evaluation& e, const CaseMap& map) {
  for (int64_t i = 0; i < e.inputs[0].count(); ++i) {
    std::string result;
    for (std::string_view rest = e.inputs[0].string(i); !rest.empty();) {
      auto letter = map.end();
      for (size_t bytes = 1; bytes <= 4 && letter == map.end(); ++bytes) letter = map.find(rest.substr(0, bytes));
      result += letter == map.end() ? rest.substr(0, 1) : letter->second;
      rest.remove_prefix(letter == map.end() ? 1 : letter->first.size());
    }
    e.outputs[0].set_string(i, result);
  }
}

std::string printed_number(const Tensor& x, int64_t i) {
  if (x.dtype() == DType::u64) return std::to_string(static_cast<uint64_t>(x.integer(i)));
  if (x.dtype() == DType::i64) return std::to_string(x.integer(i));
  const double number = x.real(i);
  if (std::isfinite(number)) return text("{:.8g}", number);
  return std::isnan(number) ? "NaN" : number > 0 ? "INF" : "-INF";
}

/// Tells whether all of `word` is a number that `result` can hold.
bool parse_into(Tensor& result, int64_t i, const std::string& word) {
  if (word.empty()) return false;
  char* end = nullptr;
  if (is_integer(result.dtype())) {
    errno = 0;
    const int64_t whole = is_signed(result.dtype()) ? std::strtoll(word.c_str(), &end, 10)
                                                    : static_cast<int64_t>(std::strtoull(word.c_str(), &end, 10));
    const bool fits = errno == 0;
    result.set_integer(i, whole);
    if (*end == '\0') return fits;
  }
  result.set_real(i, std::strtod(word.c_str(), &end));
  return *end == '\0';
}

using Parts = std::vector<std::string_view>;

Parts split_words(std::string_view rest, size_t most) {
  constexpr std::string_view blanks = " \t\n\v\f\r";
  rest = rest.substr(0, rest.find_last_not_of(blanks) + 1);
  Parts words;
  while (!rest.empty()) {
    rest.remove_prefix(rest.find_first_not_of(blanks));
    words.push_back(rest.substr(0, words.size() + 1 < most ? rest.find_first_of(blanks) : nowhere));
    rest.remove_prefix(words.back().size());
  }
  return words;
}

Parts split_fields(std::string_view rest, std::string_view delimiter, size_t most) {
  if (rest.empty()) return {};
  Parts fields;
  for (size_t cut = rest.find(delimiter); cut != nowhere && fields.size() + 1 < most; cut = rest.find(delimiter)) {
    fields.push_back(rest.substr(0, cut));
    rest.remove_prefix(cut + delimiter.size());
  }
  fields.push_back(rest);
  return fields;
}

void store_parts(Evaluation& e, int64_t row, Parts parts, std::string_view filler) {
  const int64_t room = e.outputs[0].sizes()[1];
  e.outputs[1].set_integer(row, std::min<int64_t>(std::ssize(parts), room));
  parts.resize(room, filler);
  for (int64_t i = 0; i < room; ++i) e.outputs[0].set_string(row * room + i, parts[i]);
}

/// The length of the longest match at `start`, or `nowhere`.
size_t match_length(const Tensor& columns, const Tensor& moves, std::string_view subject, size_t start) {
  using Table = detail::Automaton;
  const auto in_word = [&](size_t at) {
    return subject[at] == '_' || std::isalnum(subject[at], std::locale::classic());
  };
  int64_t state = start == 0 ? Table::at_beginning : in_word(start - 1) ? Table::after_word : Table::after_other;
  const auto entry = [&](int64_t column) { return moves.integer(state * moves.sizes()[1] + column); };
  size_t longest = nowhere;
  for (size_t at = start; at < subject.size() && state != 0; ++at) {
    if ((entry(0) & (in_word(at) ? Table::before_word : Table::before_other)) != 0) longest = at - start;
    state = entry(1 + columns.integer(static_cast<unsigned char>(subject[at])));
  }
  return state != 0 && (entry(0) & Table::at_end) != 0 ? subject.size() - start : longest;
}

bool is_continuation_byte(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

} // namespace

void evaluate_lower_case(Evaluation& e) { replace_letters(e, case_maps().to_lower); }
void evaluate_upper_case(Evaluation& e) { replace_letters(e, case_maps().to_upper); }

void evaluate_print_numbers(Evaluation& e) {
  for (int64_t i = 0; i < e.inputs[0].count(); ++i) e.outputs[0].set_string(i, printed_number(e.inputs[0], i));
}

void evaluate_parse_numbers(Evaluation& e) {
  for (int64_t i = 0; i < e.inputs[0].count(); ++i) {
    const std::string_view word = e.inputs[0].string(i);
    if (!parse_into(e.outputs[0], i, std::string(word.substr(0, word.find_last_not_of(" \t\r\n") + 1))))
      fail(Status::invalid_value, "the string {} is not a number", quoted_name(word));
  }
}

void evaluate_join_strings(Evaluation& e) {
  for (int64_t i = 0; i < e.outputs[0].count(); ++i)
    e.outputs[0].set_string(i, std::string(e.inputs[0].string(i)).append(e.inputs[1].string(i)));
}

void evaluate_split_strings(Evaluation& e) {
  const std::string_view delimiter = e.inputs[1].string(0);
  const auto most = static_cast<size_t>(e.outputs[0].sizes()[1]);
  for (int64_t i = 0; i < e.inputs[0].count(); ++i) {
    const std::string_view whole = e.inputs[0].string(i);
    store_parts(e, i, delimiter.empty() ? split_words(whole, most) : split_fields(whole, delimiter, most), "");
  }
}

void evaluate_match_whole(Evaluation& e) {
  for (int64_t i = 0; i < e.inputs[0].count(); ++i) {
    const std::string_view subject = e.inputs[0].string(i);
    e.outputs[0].set_integer(i, match_length(e.inputs[1], e.inputs[2], subject, 0) == subject.size() ? 1 : 0);
  }
}

void evaluate_find_tokens(Evaluation& e, const Tokenizing& how) {
  for (int64_t i = 0; i < e.inputs[0].count(); ++i) {
    const std::string_view subject = e.inputs[0].string(i);
    Parts matches;
    Parts gaps;
    size_t matched = 0;
    for (size_t at = 0; at < subject.size(); at = std::max(at + 1, matched)) {
      const size_t length = match_length(e.inputs[1], e.inputs[2], subject, at);
      if (length == 0 || length == nowhere || is_continuation_byte(subject[at])) continue;
      gaps.push_back(subject.substr(matched, at - matched));
      matches.push_back(subject.substr(at, length));
      matched = at + length;
    }
    gaps.push_back(subject.substr(matched));

    Parts& tokens = how.between ? gaps : matches;
    std::erase_if(tokens, [&](std::string_view token) {
      return std::ssize(token) - std::ranges::count_if(token, is_continuation_byte) < how.least_characters;
    });
    if (how.marks) {
      tokens.insert(tokens.begin(), "\2");
      tokens.emplace_back("\3");
    }
    store_parts(e, i, tokens, how.filler);
  }
}

} // namespace ingot::translator
