// What several tensors have in common: those of two branches, of a loop's passes, or of a sequence.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

struct ExtentForm {
  std::optional<Dim> exact; ///< Set if all agree on it.
  int64_t lower;
  int64_t upper;

  static ExtentForm of(const Dim& size) { return {size, size.lower(), size.upper()}; }
  static ExtentForm between(int64_t lower, int64_t upper);
  bool operator==(const ExtentForm&) const = default;
};

struct TensorForm {
  DType dtype;
  std::vector<ExtentForm> extents{};
  /// Some tensors of a sequence may have fewer axes. Their shapes end in -1s.
  bool mixes_ranks = false;

  static TensorForm of(const Type& type);
  bool operator==(const TensorForm&) const = default;

  int64_t rank() const { return std::ssize(extents); }
  /// The shape, if all have the same.
  std::optional<Shape> exact() const;
  /// How many elements any of them fits in.
  Dim room() const;
};

ExtentForm merge(const ExtentForm& a, const ExtentForm& b);
TensorForm merge(const TensorForm& a, const TensorForm& b);

/// The shape of the form that a vector of extents holds at run time.
Shape measure_shape(const TensorForm& form, Value extents, const std::string& stem);
/// The tensor of that shape at the start of a vector.
Value leading_tensor(Value elements, const Shape& shape);

/// For any element type, at the cost of one element.
Value zeros(Graph& graph, const Shape& shape, DType dtype);

} // namespace ingot::translator
