// Numbers as text and back, through the C library but whatever its locale.
#ifndef INGOT_KERNELS_TEXT_NUMBERS_HPP
#define INGOT_KERNELS_TEXT_NUMBERS_HPP

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "ingot/core/arithmetic.hpp"
#include "ingot/core/string.hpp"
#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// Replaces the first `from` in `text`, which must have room for that.
inline void replace_once(char* text, const char* from, const char* to) {
  char* found = strstr(text, from);
  if (found == nullptr) return;
  const size_t old_size = strlen(from);
  const size_t new_size = strlen(to);
  memmove(found + new_size, found + old_size, strlen(found + old_size) + 1);
  memcpy(found, to, new_size); // NOLINT(bugprone-not-null-terminated-result)
}

template <class T> String number_text(T x) {
  String result{};
  if constexpr (scalar::is_floating<T>) {
    if (scalar::is_nan(x)) return {"NaN"};
    if (x == scalar::highest<T>()) return {"INF"};
    if (x == scalar::lowest<T>()) return {"-INF"};
    snprintf(result.text, sizeof result.text, "%.8g", double(x));
    replace_once(result.text, localeconv()->decimal_point, ".");
  } else if constexpr (scalar::is_signed<T>) {
    snprintf(result.text, sizeof result.text, "%lld", static_cast<long long>(x));
  } else {
    snprintf(result.text, sizeof result.text, "%llu", static_cast<unsigned long long>(x));
  }
  return result;
}

inline bool is_whole_text(const char* text, const char* end) { return end != text && end[strspn(end, " \t\r\n")] == 0; }

template <class T> bool parse_number(const String& from, T& number) {
  char text[2 * sizeof from.text] = {};
  memcpy(text, from.text, from.size());
  char* end = nullptr;
  if constexpr (!scalar::is_floating<T>) {
    errno = 0;
    number = scalar::is_signed<T> ? T(strtoll(text, &end, 10)) : T(strtoull(text, &end, 10));
    if (is_whole_text(text, end)) return errno == 0;
  }

  replace_once(text, ".", localeconv()->decimal_point);
  const double real = strtod(text, &end);
  if constexpr (scalar::is_floating<T>) {
    number = T(real);
  } else {
    number = scalar::to_integer<T>(real);
  }
  return is_whole_text(text, end);
}

} // namespace detail

/// Floating-point numbers get eight significant digits, or are "NaN", "INF" or "-INF".
template <class In, class Out> void print_numbers(In x, Out out) {
  for (Index i = 0; i < element_count(x); ++i) out.data[i] = detail::number_text(x.data[i]);
}

/// Into doubles or 64-bit integers, for which a fraction is cut off. Text that is no number is Status::invalid_value.
template <class In, class Out> Status parse_numbers(In x, Out out) {
  for (Index i = 0; i < element_count(x); ++i) {
    if (!detail::parse_number(x.data[i], out.data[i])) return Status::invalid_value;
  }
  return Status::ok;
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
