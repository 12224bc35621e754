// Operations that only change how memory is read. They cost nothing unless a reader needs a copy.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

struct ViewPrimitive : Primitive {
  /// The result's layout in the operand's buffer. Always exists for a dense operand.
  virtual std::optional<Layout> apply(const Layout& operand) const = 0;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
};

/// What `x` is a view of, or else `x`.
Value behind_views(Value x);

struct Reshape final : ViewPrimitive {
  Shape shape;

  explicit Reshape(Shape to) : shape(std::move(to)) {}
  std::string_view name() const override { return "reshape"; }
  std::string attributes() const override { return to_string(shape); }
  std::optional<Layout> apply(const Layout& operand) const override { return operand.reshaped(shape); }
};

struct Transpose final : ViewPrimitive {
  Ints order; ///< Axis i of the result is axis order[i] of the operand.

  explicit Transpose(Ints axes) : order(std::move(axes)) {}
  std::string_view name() const override { return "transpose"; }
  std::string attributes() const override;
  std::optional<Layout> apply(const Layout& operand) const override { return operand.transposed(order); }
};

/// Along each axis, `sizes` elements from `starts` on, `steps` apart.
struct Slice final : ViewPrimitive {
  Shape starts;
  Shape sizes;
  Shape steps;

  Slice(Shape first, Shape counts, Shape distances)
      : starts(std::move(first)), sizes(std::move(counts)), steps(std::move(distances)) {}
  std::string_view name() const override { return "slice"; }
  std::string attributes() const override;
  std::optional<Layout> apply(const Layout& operand) const override;
  bool can_fold() const override { return is_fixed(starts) && is_fixed(steps); }
  PrimitivePtr permuted(const Ints& order) const override;
};

/// Broadcasts to a shape of the same rank. At run time each extent is 1 or equals the new one.
struct Expand final : ViewPrimitive {
  Shape shape;

  explicit Expand(Shape to) : shape(std::move(to)) {}
  std::string_view name() const override { return "expand"; }
  std::string attributes() const override { return to_string(shape); }
  std::optional<Layout> apply(const Layout& operand) const override { return operand.expanded(shape); }
  PrimitivePtr permuted(const Ints& order) const override { return std::make_shared<Expand>(permute(shape, order)); }
};

} // namespace ingot::translator
