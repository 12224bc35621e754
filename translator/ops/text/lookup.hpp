// Looking values up in constant tables.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// For each number or string of `x`, the entry of `values` at the position of the first equal key. There is one more
/// value than keys, for all else. NaN equals NaN.
Value look_up(Value x, const Tensor& keys, const Tensor& values);

/// A run of tokens, and the column that counts it.
struct Ngram {
  Ints tokens;
  int64_t column;
};

/// How often each n-gram is in each row of `tokens` [rows, length], as float32 [rows, columns]. Its members may have up
/// to `max_skip` others between them, the same number everywhere. Tokens are int64, from 0 to below `alphabet`.
Value count_ngrams(Value tokens, const std::vector<Ngram>& ngrams, int64_t alphabet, int64_t columns, int64_t max_skip);

} // namespace ingot::translator
