// Upper and lower case in UTF-8.
#ifndef INGOT_KERNELS_TEXT_LETTER_CASE_HPP
#define INGOT_KERNELS_TEXT_LETTER_CASE_HPP

#include "ingot/core/string.hpp"
#include "ingot/core/view.hpp"
#include "ingot/kernels/text/case_mapping.hpp"

namespace ingot {
inline namespace INGOT_ABI {

enum class LetterCase : uint8_t { lower, upper };

namespace detail {

constexpr int32_t in_case(int32_t letter, LetterCase to) {
  for (const Capitals& range : capitals) {
    const int32_t capital = to == LetterCase::lower ? letter : letter - range.distance;
    if (capital >= range.first && capital <= range.last && (range.distance != 1 || (capital - range.first) % 2 == 0))
      return to == LetterCase::lower ? capital + range.distance : capital;
    if (letter < 0x80) return letter;
  }
  const auto partner_in = [letter](const auto& variants) {
    for (const Variant& variant : variants) {
      if (variant.letter == letter) return int32_t(variant.partner);
    }
    return letter;
  };
  return to == LetterCase::lower ? partner_in(variants_to_lower) : partner_in(variants_to_upper);
}

constexpr size_t utf8_length(int32_t letter) {
  return letter < 0x80 ? 1 : letter < 0x800 ? 2 : letter < 0x10000 ? 3 : 4;
}

/// The character that `text` starts with, or -1 if that is not UTF-8.
inline int32_t first_letter(const char* text, size_t size) {
  const auto lead = uint8_t(text[0]);
  if (lead < 0x80) return lead;
  const size_t length = lead >> 5 == 6 ? 2 : lead >> 4 == 14 ? 3 : lead >> 3 == 30 ? 4 : 0;
  if (length > size) return -1;
  int32_t letter = lead & (0x7F >> length);
  for (size_t i = 1; i < length; ++i) {
    if (uint8_t(text[i]) >> 6 != 2) return -1;
    letter = letter << 6 | (text[i] & 0x3F);
  }
  return utf8_length(letter) == length ? letter : -1;
}

/// Returns the end of what it wrote.
inline char* write_letter(int32_t letter, char* text) {
  const size_t length = utf8_length(letter);
  for (size_t i = length - 1; i > 0; --i, letter >>= 6) text[i] = char(0x80 | (letter & 0x3F));
  text[0] = char(length == 1 ? letter : (0xF00 >> length) | letter);
  return text + length;
}

/// Bytes that are not UTF-8 stay as they are.
inline Status assign_in_case(String& result, const String& word, LetterCase to) {
  char changed[2 * String::capacity]; // At worst, a letter of two bytes has a partner of three.
  char* end = changed;
  for (size_t at = 0, size = word.size(); at < size;) {
    const int32_t letter = first_letter(word.text + at, size - at);
    if (letter < 0) {
      *end++ = word.text[at++];
    } else {
      end = write_letter(in_case(letter, to), end);
      at += utf8_length(letter);
    }
  }
  return result.assign(changed, size_t(end - changed));
}

} // namespace detail

/// Gives Status::bound_exceeded if a string outgrows its capacity.
template <class In, class Out> Status change_case(In x, Out out, LetterCase to) {
  for (Index i = 0; i < element_count(x); ++i) INGOT_TRY(detail::assign_in_case(out.data[i], x.data[i], to));
  return Status::ok;
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
