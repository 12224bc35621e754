// Upper and lower case in UTF-8, for the Latin, Greek, Cyrillic and Armenian letters that have a partner of their own.
#pragma once

#include "ingot/core/string.hpp"
#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {

enum class LetterCase : uint8_t { lower, upper };

namespace detail {

/// Capitals whose small letters lie `distance` further on. At a distance of 1 the two alternate.
struct Capitals {
  uint16_t first;
  uint16_t last;
  int16_t distance;
};

// Partners have the same length in UTF-8, so text changes in place.
inline constexpr Capitals capitals[] = {
    {0x41, 0x5A, 32},   {0xC0, 0xD6, 32},   {0xD8, 0xDE, 32},   {0x100, 0x12E, 1},    {0x132, 0x136, 1},
    {0x139, 0x147, 1},  {0x14A, 0x176, 1},  {0x179, 0x17D, 1},  {0x178, 0x178, -121}, {0x1A0, 0x1A4, 1},
    {0x1AF, 0x1AF, 1},  {0x1CD, 0x1DB, 1},  {0x1DE, 0x1EE, 1},  {0x1F8, 0x21E, 1},    {0x222, 0x232, 1},
    {0x386, 0x386, 38}, {0x388, 0x38A, 37}, {0x38C, 0x38C, 64}, {0x38E, 0x38F, 63},   {0x391, 0x3A1, 32},
    {0x3A3, 0x3AB, 32}, {0x400, 0x40F, 80}, {0x410, 0x42F, 32}, {0x460, 0x480, 1},    {0x48A, 0x4BE, 1},
    {0x4C1, 0x4CD, 1},  {0x4D0, 0x52E, 1},  {0x531, 0x556, 48}, {0x1E00, 0x1E94, 1},  {0x1EA0, 0x1EFE, 1},
};

constexpr int32_t in_case(int32_t letter, LetterCase to) {
  constexpr int32_t final_sigma = 0x3C2;
  constexpr int32_t capital_sigma = 0x3A3;
  if (to == LetterCase::upper && letter == final_sigma) return capital_sigma;
  for (const Capitals& range : capitals) {
    const int32_t capital = to == LetterCase::lower ? letter : letter - range.distance;
    if (capital >= range.first && capital <= range.last && (range.distance != 1 || (capital - range.first) % 2 == 0))
      return to == LetterCase::lower ? capital + range.distance : capital;
    if (letter < 0x80) break;
  }
  return letter;
}

/// Bytes that are not UTF-8 stay as they are.
inline void set_case(char* text, size_t size, LetterCase to) {
  for (size_t start = 0; start < size; ++start) {
    const auto lead = uint8_t(text[start]);
    const int followers = lead >> 5 == 6 ? 1 : lead >> 4 == 14 ? 2 : 0;
    if ((followers == 0 && lead >= 0x80) || start + size_t(followers) >= size) continue;

    const int payload = followers == 0 ? 0x7F : 0x3F >> followers;
    int32_t letter = lead & payload;
    bool whole = true;
    for (int i = 1; i <= followers; ++i) {
      whole = whole && uint8_t(text[start + size_t(i)]) >> 6 == 2;
      letter = letter << 6 | (text[start + size_t(i)] & 0x3F);
    }
    if (!whole) continue;

    letter = in_case(letter, to);
    for (int i = followers; i > 0; --i, letter >>= 6) text[start + size_t(i)] = char(0x80 | (letter & 0x3F));
    text[start] = char((lead & ~payload) | letter);
  }
}

} // namespace detail

template <class In, class Out> void change_case(In x, Out out, LetterCase to) {
  for (Index i = 0; i < element_count(x); ++i) {
    const size_t size = x.data[i].size();
    static_cast<void>(out.data[i].assign(x.data[i].text, size));
    detail::set_case(out.data[i].text, size, to);
  }
}

} // namespace INGOT_ABI
} // namespace ingot
