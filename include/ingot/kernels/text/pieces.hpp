// Joining strings, and cutting them at a delimiter. All views are dense.
#ifndef INGOT_KERNELS_TEXT_PIECES_HPP
#define INGOT_KERNELS_TEXT_PIECES_HPP

#include "ingot/core/string.hpp"
#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// Fills one row of a tensor of strings from the left.
struct PieceWriter {
  String* row;
  Index room;
  Index count = 0;

  void add(const char* begin, const char* end) {
    if (count < room) static_cast<void>(row[count++].assign(begin, size_t(end - begin)));
  }
  void pad(const String& filler) const {
    for (Index i = count; i < room; ++i) row[i] = filler;
  }
};

constexpr bool is_blank(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

inline void split_at_blanks(PieceWriter& pieces, const char* next, const char* end) {
  while (next != end && is_blank(end[-1])) --end;
  while (true) {
    while (next != end && is_blank(*next)) ++next;
    if (next == end) return;
    const char* begin = next;
    const bool is_last = pieces.count + 1 == pieces.room;
    while (next != end && (is_last || !is_blank(*next))) ++next;
    pieces.add(begin, next);
  }
}

inline void split_at(PieceWriter& pieces, const char* begin, const char* end, const String& delimiter) {
  const auto size = Index(delimiter.size());
  if (begin == end) return;
  for (const char* next = begin; end - next >= size && pieces.count + 1 < pieces.room;) {
    if (memcmp(next, delimiter.text, size_t(size)) == 0) {
      pieces.add(begin, next);
      begin = next += size;
    } else {
      ++next;
    }
  }
  pieces.add(begin, end);
}

} // namespace detail

/// A result that does not fit a String is Status::bound_exceeded.
template <class A, class B, class Out> Status join_strings(A a, B b, Out out) {
  for (Index i = 0; i < element_count(out); ++i) {
    const size_t first = a.data[i].size();
    const size_t second = b.data[i].size();
    if (first + second > String::capacity) return Status::bound_exceeded;
    String joined{};
    memcpy(joined.text, a.data[i].text, first);
    memcpy(joined.text + first, b.data[i].text, second);
    out.data[i] = joined;
  }
  return Status::ok;
}

/// Cuts `x` [strings] into `out` [strings, pieces], and tells how many pieces each has. The last possible piece takes
/// all that is left, and those not needed are empty. An empty `delimiter` stands for any run of blanks.
template <class In, class Delimiter, class Out, class Counts>
void split_strings(In x, Delimiter delimiter, Out out, Counts counts) {
  for (Index i = 0; i < extent<0>(x); ++i) {
    detail::PieceWriter pieces{out.data + i * extent<1>(out), extent<1>(out)};
    const char* text = x.data[i].text;
    if (delimiter.data->size() == 0) {
      detail::split_at_blanks(pieces, text, text + x.data[i].size());
    } else {
      detail::split_at(pieces, text, text + x.data[i].size(), *delimiter.data);
    }
    pieces.pad(String{});
    counts.data[i] = pieces.count;
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
