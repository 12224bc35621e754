// Products and convolutions that multiply pairs of bfloat16. Their input is bfloat16 too, and their sums are float32.
#pragma once

#include "lower/layers/dense.hpp"

namespace ingot::translator {

template <class Plain> struct InPairs : Packed<Plain, PairPanels> {
  /// bfloat16 if all readers would round the result to that.
  DType result = DType::f32;

  using Packed<Plain, PairPanels>::Packed;

  std::string attributes() const override {
    return text("{} from {}", to_string(result), Packed<Plain, PairPanels>::attributes());
  }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override {
    Shape shape = Plain::infer(inputs)[0].shape;
    if constexpr (std::is_same_v<Plain, MatMul>) shape.back() = this->weight_layout.columns;
    return {{result, shape}};
  }
  void evaluate(Evaluation& evaluation) const override {
    Tensor& stored = evaluation.outputs[0];
    Evaluation sums{evaluation.inputs, {Tensor(DType::f32, stored.sizes())}, evaluation.bindings};
    Packed<Plain, PairPanels>::evaluate(sums);
    for (int64_t i = 0; i < stored.count(); ++i) stored.set_real(i, sums.outputs[0].real(i));
  }
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override {
    return index < 2 ? layout.is_dense() : Plain::accepts_input(node, index, layout);
  }
};

struct PairMatMul final : InPairs<MatMul> {
  using InPairs::InPairs;
  bool shares_right(const Node& node) const override { return node.inputs[1].rank() == 3; }
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<PairMatMul>(*this); }
};

struct PairConv final : InPairs<Conv> {
  using InPairs::InPairs;
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<PairConv>(*this); }
};

} // namespace ingot::translator
