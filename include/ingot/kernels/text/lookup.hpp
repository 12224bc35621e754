// Finding numbers, words and runs of words in sorted tables. All views are dense.
#ifndef INGOT_KERNELS_TEXT_LOOKUP_HPP
#define INGOT_KERNELS_TEXT_LOOKUP_HPP

#include "ingot/core/string.hpp"
#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The position of `key` among `count` sorted keys, or `count`. Inlined for two keys, GCC 12 vectorises it wrongly
/// with AVX-512.
template <class T> INGOT_NOINLINE Index position_among(T key, const T* keys, Index count) {
  if (count == 0) return 0;
  Index first = 0;
  for (Index left = count; left > 1; left -= left / 2) first += keys[first + left / 2] <= key ? left / 2 : 0;
  return keys[first] == key ? first : count;
}

inline Index position_of_word(const String& word, const uint8_t* letters, const uint32_t* starts, Index count) {
  const auto size = Index(word.size());
  Index low = 0;
  Index high = count;
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    const auto other_size = Index(starts[middle + 1] - starts[middle]);
    Index order = memcmp(word.text, letters + starts[middle], size_t(smaller(size, other_size)));
    if (order == 0) order = size - other_size;
    if (order == 0) return middle;
    if (order < 0) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return count;
}

} // namespace detail

/// The position of each element of `x` among the sorted `keys`, or their count if it is none of them.
template <class In, class Keys, class Out> void find_numbers(In x, Keys keys, Out out) {
  for (Index i = 0; i < element_count(x); ++i)
    out.data[i] = detail::position_among(x.data[i], keys.data, extent<0>(keys));
}

/// The same for strings. Word k is letters[starts[k]] up to letters[starts[k + 1]], and they are sorted bytewise.
template <class In, class Letters, class Starts, class Out>
void find_words(In x, Letters letters, Starts starts, Out out) {
  for (Index i = 0; i < element_count(x); ++i)
    out.data[i] = detail::position_of_word(x.data[i], letters.data, starts.data, extent<0>(starts) - 1);
}

/// Counts into `out` [rows, columns] the n-grams of `tokens` [rows, length], whose members are 1 to `max_skip` + 1
/// apart.
///
/// The n-grams form a tree. Its sorted `edges` are parent * `alphabet` + token, where 0 is the root and edge k leads to
/// k + 1. `columns[k]` counts the n-gram that ends with edge k, unless it is negative.
template <class Tokens, class Edges, class Columns, class Out>
void count_ngrams(Tokens tokens, Edges edges, Columns columns, Out out, int64_t alphabet, Index max_skip) {
  const Index length = extent<1>(tokens);
  const Index edge_count = extent<0>(edges);
  for (Index i = 0; i < element_count(out); ++i) out.data[i] = 0;

  for (Index row = 0; row < extent<0>(tokens); ++row) {
    const int64_t* sequence = tokens.data + row * length;
    float* counts = out.data + row * extent<1>(out);
    for (Index distance = 1; distance <= detail::smaller(max_skip, length) + 1; ++distance) {
      for (Index start = 0; start < length; ++start) {
        int64_t parent = 0;
        for (Index next = start; next < length; next += distance) {
          const Index edge = detail::position_among(parent * alphabet + sequence[next], edges.data, edge_count);
          if (edge == edge_count) break;
          const bool counted_before = next == start && distance > 1;
          if (columns.data[edge] >= 0 && !counted_before) counts[columns.data[edge]] += 1;
          parent = edge + 1;
        }
      }
    }
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
