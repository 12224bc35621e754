// The lists in which operators look values up: vocabularies, categories and stop words.
#pragma once

#include "frontend/onnx/call.hpp"

namespace ingot::translator {

/// A word that no string element can hold equals no input, so it is left out and only keeps its number.
struct Keys {
  Tensor held;
  Ints positions; ///< Of those, in the whole list.
  int64_t count;  ///< Of the whole list.

  explicit Keys(const Tensor& list);
  explicit Keys(const std::vector<std::string>& words);
};

/// As typed_list().
Keys read_keys(const Call& c, const std::string& stem);

/// `values` has an entry for each key of the whole list, and a last one for all else. The first equal key counts.
Value look_up(Value x, const Keys& keys, const Tensor& values);
/// The position of each element in the whole list, or else the list's length.
Value position_among(Value x, const Keys& keys);

} // namespace ingot::translator
