// What a name in an ONNX graph stands for.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// How several tensors make up a sequence or an optional value.
struct Structure;

struct Datum {
  /// One for a tensor; none for an operand that is left out.
  Values parts;
  /// Null for a tensor.
  std::shared_ptr<const Structure> structure;
  /// float16 and bfloat16 are held as float32. This remembers which one the model means.
  std::optional<DType> half;

  Datum() = default;
  Datum(Value tensor) : parts(tensor ? Values{tensor} : Values{}) {} // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return !parts.empty() || structure != nullptr; }
  bool is_tensor() const { return parts.size() == 1 && structure == nullptr; }
};

using Data = std::vector<Datum>;

/// Widens a tensor of 16-bit floats, and leaves anything else alone.
Datum widened(Datum datum);

} // namespace ingot::translator
