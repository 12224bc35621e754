#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// What lies beyond the ends of the axis a b c.
enum class Padding : uint8_t {
  constant,
  edge,      ///< a a | a b c | c c
  reflect,   ///< c b | a b c | b a
  symmetric, ///< b a | a b c | c b
  wrap,      ///< b c | a b c | a b
};

std::string_view to_string(Padding padding);

/// For evaluators: the element that stands at `position` of an endless axis, or -1 for the constant.
int64_t padded_source(Padding padding, int64_t position, int64_t extent);

/// Adds elements before and after each axis, never a negative number of them. Padding::constant takes the constant as
/// a second operand, of rank 0.
struct Pad final : Primitive {
  Padding padding;
  Shape before;
  Shape after;

  Pad(Padding kind, Shape leading, Shape trailing)
      : padding(kind), before(std::move(leading)), after(std::move(trailing)) {}
  std::string_view name() const override { return "pad"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override { return is_fixed(before); }
  PrimitivePtr permuted(const Ints& order) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
};

/// A negative amount removes elements. Without `filler`, the constant is zero.
Value pad(Value x, const Shape& before, const Shape& after, Padding padding = Padding::constant, Value filler = {});

} // namespace ingot::translator
