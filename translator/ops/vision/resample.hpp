#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// Resizes one axis, or two that are neighbours. After the tensor, the operands are a vector of int32 indices for each
/// axis and, if it blends, then one of weights for each. Those hold as many entries for each output as the axis has
/// taps. The indices must lie inside their axis.
struct Resample final : Primitive {
  int64_t axis = 0;
  Shape sizes; ///< Of the resized axes, in the result.
  Shape taps;  ///< Empty if it only picks elements.

  std::string_view name() const override { return "resample"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  Dim multiply_adds(const Node& node) const override;
  PrimitivePtr permuted(const Ints& order) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;

  /// [outer, rows, columns, inner], with one column if only one axis is resized.
  Shape as_images(const Shape& shape) const;
};

/// Which inputs each output along an axis reads. Both tables are [outputs, taps], and two taps are the same input or
/// neighbours. Without weights there is one tap.
struct ResampledAxis {
  int64_t axis;
  Value indices;
  Value weights{};
};

/// The axes are in ascending order, and either all have weights or none has.
Value resample(Value x, const std::vector<ResampledAxis>& axes);

} // namespace ingot::translator
