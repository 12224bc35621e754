// Regular expressions, which the translator has turned into tables. All views are dense.
#ifndef INGOT_KERNELS_TEXT_AUTOMATON_HPP
#define INGOT_KERNELS_TEXT_AUTOMATON_HPP

#include "ingot/kernels/text/pieces.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// A deterministic automaton over bytes. Bytes that behave alike share a column of `moves`. State 0 is a dead end.
struct Automaton {
  /// The states to start from, after what came before.
  enum Start : uint8_t { at_beginning = 1, after_word = 2, after_other = 3 };
  /// The first column of a state has these flags: before what a match may end there.
  enum Ending : uint8_t { at_end = 1, before_word = 2, before_other = 4 };

  const uint8_t* columns; ///< For each byte: one less than its column.
  const uint16_t* moves;
  Index width;

  static constexpr bool is_word(char letter) {
    return (letter >= '0' && letter <= '9') || ((letter | 32) >= 'a' && (letter | 32) <= 'z') || letter == '_';
  }

  /// The end of the longest match that starts at `from`, or null.
  const char* longest_match(const char* begin, const char* from, const char* end) const {
    const char* found = nullptr;
    Index state = from == begin ? at_beginning : is_word(from[-1]) ? after_word : after_other;
    for (; state != 0; state = moves[state * width + 1 + columns[uint8_t(*from++)]]) {
      if ((moves[state * width] & (from == end ? at_end : is_word(*from) ? before_word : before_other)) != 0)
        found = from;
      if (from == end) break;
    }
    return found;
  }
};

constexpr bool starts_character(char byte) { return uint8_t(byte) >> 6 != 2; }

inline void add_token(PieceWriter& tokens, const char* begin, const char* end, Index least_characters) {
  Index characters = 0;
  for (const char* byte = begin; byte != end; ++byte) characters += starts_character(*byte) ? 1 : 0;
  if (characters >= least_characters) tokens.add(begin, end);
}

} // namespace detail

template <class In, class Columns, class Moves, class Out>
void match_whole(In x, Columns columns, Moves moves, Out out) {
  const detail::Automaton automaton{columns.data, moves.data, extent<1>(moves)};
  for (Index i = 0; i < element_count(x); ++i) {
    const char* text = x.data[i].text;
    const char* end = text + x.data[i].size();
    out.data[i] = automaton.longest_match(text, text, end) == end;
  }
}

/// Cuts `x` [strings] into `out` [strings, tokens], and tells how many tokens each has. They are the longest matches
/// from the left, or else what lies `between` those; shorter ones than `least_characters` are dropped. With `marks`,
/// the characters 2 and 3 stand before and after the tokens of a string.
template <class In, class Columns, class Moves, class Filler, class Out, class Counts>
void find_tokens(In x, Columns columns, Moves moves, Filler filler, Out out, Counts counts, bool between,
                 Index least_characters, bool marks) {
  const detail::Automaton automaton{columns.data, moves.data, extent<1>(moves)};
  const char* const mark = "\2\3";
  for (Index i = 0; i < extent<0>(x); ++i) {
    detail::PieceWriter tokens{out.data + i * extent<1>(out), extent<1>(out)};
    const char* const text = x.data[i].text;
    const char* const end = text + x.data[i].size();
    const char* unmatched = text;
    if (marks) tokens.add(mark, mark + 1);
    for (const char* next = text; next != end;) {
      const char* match = detail::starts_character(*next) ? automaton.longest_match(text, next, end) : nullptr;
      if (match == nullptr || match == next) {
        ++next;
        continue;
      }
      detail::add_token(tokens, between ? unmatched : next, between ? next : match, least_characters);
      unmatched = next = match;
    }
    if (between) detail::add_token(tokens, unmatched, end, least_characters);
    if (marks) tokens.add(mark + 1, mark + 2);
    tokens.pad(*filler.data);
    counts.data[i] = tokens.count;
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
