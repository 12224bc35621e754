#include "ops/elementwise/map.hpp"

#include <array>

#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {
namespace {

std::string literal_text(const Tensor& literal) {
  if (literal.dtype() == DType::string) return text("{}:{}", literal.string(0).size(), literal.string(0));
  if (literal.dtype() == DType::f32) return text("{}", static_cast<float>(literal.real(0)));
  return is_float(literal.dtype()) ? text("{}", literal.real(0)) : std::to_string(literal.integer(0));
}

/// The stride of the innermost axis that has more than one element.
Dim inner_stride(const Layout& layout) {
  for (int64_t axis = std::ssize(layout.shape) - 1; axis >= 0; --axis) {
    if (layout.shape[axis] != 1) return layout.strides[axis];
  }
  return 1;
}

} // namespace

std::string_view to_string(MapOp op) {
  // clang-format off
  static constexpr std::array names{
      "operand", "literal", "cast", "cast_unsaturated", "bit_cast",
      "neg", "abs", "sign", "floor", "ceil", "round", "sqrt", "exp", "expm1", "log", "tanh", "sigmoid", "softplus", "erf",
      "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh",
      "logical_not", "bit_not", "is_nan",
      "add", "sub", "mul", "div", "mod", "fmod", "pow", "min", "max",
      "bit_and", "bit_or", "bit_xor", "shift_left", "shift_right", "logical_and", "logical_or", "logical_xor",
      "equal", "less", "less_equal", "select"};
  // clang-format on
  static_assert(names.size() == static_cast<size_t>(MapOp::select) + 1);
  return names[static_cast<size_t>(op)];
}

std::string to_string(const MapProgram& program) {
  std::vector<int> uses(program.size());
  for (const MapStep& step : program) {
    for (const size_t argument : step.arguments) ++uses[argument];
  }
  std::string definitions;
  std::vector<std::string> texts;
  for (const MapStep& step : program) {
    if (step.op == MapOp::operand || step.op == MapOp::literal) {
      texts.push_back(step.op == MapOp::operand ? text("x{}", step.operand) : literal_text(step.literal));
      continue;
    }
    std::vector<std::string> arguments;
    for (const size_t argument : step.arguments) arguments.push_back(texts[argument]);
    const bool converts = step.op <= MapOp::bit_cast || step.op == MapOp::select;
    std::string call =
        text("{}{}({})", to_string(step.op), converts ? text("<{}>", to_string(step.dtype)) : "", join(arguments));
    if (uses[texts.size()] > 1) {
      definitions += text("t{} = {}; ", texts.size(), call);
      call = text("t{}", texts.size());
    }
    texts.push_back(std::move(call));
  }
  return definitions + texts.back();
}

std::vector<Type> Map::infer(const std::vector<Type>& inputs) const {
  Shape shape = inputs.at(0).shape;
  for (const Type& input : inputs) {
    if (input.shape.size() != shape.size()) throw std::logic_error("the operands of a map differ in rank");
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) shape[axis] = input.shape[axis];
    }
  }
  return {{program.back().dtype, shape}};
}

// Any strides would be correct, but a blocked copy followed by whole vectors beats one element at a time.
bool Map::accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  constexpr int64_t too_small_to_matter = 64;
  const Dim stride = inner_stride(layout);
  return (stride.lower() >= 0 && stride.upper() <= 1) || layout.is_dense() ||
         element_count(layout.shape).upper() <= too_small_to_matter;
}

bool Map::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return inner_stride(layout) == 1 || layout.is_dense();
}

} // namespace ingot::translator
