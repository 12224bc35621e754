#pragma once

#include "ir/graph.hpp"
#include "ops/elementwise/epilogue.hpp"

namespace ingot::translator {

enum class Norm : uint8_t {
  standard,         ///< (x - mean) / sqrt(variance + epsilon)
  root_mean_square, ///< x / sqrt(mean of squares + epsilon)
};

/// Of float32, with statistics over `axes`. A scale and a bias are work for the epilogue.
struct Normalize final : WithEpilogue {
  Norm kind;
  Ints axes; ///< Sorted.
  double epsilon;

  Normalize(Norm how, Ints along, double added) : kind(how), axes(std::move(along)), epsilon(added) {}
  std::string_view name() const override { return "normalize"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return {inputs[0]}; }
  void evaluate(Evaluation& evaluation) const override;
  PrimitivePtr permuted(const Ints& order) const override;
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<Normalize>(*this); }
  bool accepts_operand(const Node& node, const Layout& layout) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  bool may_overwrite(const Node& /*node*/, size_t /*index*/) const override { return true; }
};

Value normalize(Value x, const Ints& axes, double epsilon, Norm kind = Norm::standard);

} // namespace ingot::translator
