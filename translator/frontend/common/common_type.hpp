// What several tensors have in common: those of two branches, of a loop's passes, or of a sequence.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

struct CommonExtent {
  std::optional<Dim> exact; ///< Set if all agree on it.
  int64_t lower;
  int64_t upper;

  static CommonExtent of(const Dim& size) { return {size, size.lower(), size.upper()}; }
  static CommonExtent between(int64_t lower, int64_t upper);
  bool operator==(const CommonExtent&) const = default;
};

struct CommonType {
  DType dtype;
  std::vector<CommonExtent> extents{};
  /// Some tensors of a sequence may have fewer axes. Their shapes end in -1s.
  bool mixes_ranks = false;

  static CommonType of(const Type& type);
  bool operator==(const CommonType&) const = default;

  int64_t rank() const { return std::ssize(extents); }
  /// The shape, if all have the same.
  std::optional<Shape> exact() const;
  /// How many elements any of them fits in.
  Dim room() const;
};

CommonExtent merge(const CommonExtent& a, const CommonExtent& b);
CommonType merge(const CommonType& a, const CommonType& b);

/// The shape of the common type that a vector of extents holds at run time.
Shape measure_shape(const CommonType& common, Value extents, const std::string& stem);
/// The tensor of that shape at the start of a vector.
Value leading_tensor(Value elements, const Shape& shape);

/// For any element type, at the cost of one element.
Value zeros(Graph& graph, const Shape& shape, DType dtype);

} // namespace ingot::translator
