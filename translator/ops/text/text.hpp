// Operations on tensors of strings.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// From numbers to strings, or from strings to numbers.
Value cast_text(Value x, DType to);

/// Broadcasts.
Value join_strings(Value a, Value b);
Value to_lower_case(Value x);
Value to_upper_case(Value x);

/// The strings of a tensor, each cut up along a new last axis, whose extent is the largest count.
struct Pieces {
  Value strings;
  Value counts;
};

/// An empty delimiter stands for any run of blanks.
Pieces split_strings(Value x, const std::string& delimiter, std::optional<int64_t> most_cuts);

/// Whether each whole string matches a regular expression in RE2's syntax.
Value match_whole(Value x, const std::string& pattern);

struct Tokenizing {
  std::string pattern;
  bool between = false; ///< Whether the pattern matches the separators, not the tokens.
  int64_t least_characters = 1;
  bool marks = false; ///< Whether the characters 2 and 3 stand before and after the tokens of a string.
  std::string filler;
};

Pieces find_tokens(Value x, const Tokenizing& how);

} // namespace ingot::translator
