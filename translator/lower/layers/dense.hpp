// Products, convolutions and recurrent layers whose weights are packed for their kernels. Each is its primitive with
// a layout for operand 1, and is evaluated as that primitive after unpacking.
#pragma once

#include "ops/dense/conv.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/dense/recurrent.hpp"
#include "weights/layouts/panels.hpp"

namespace ingot::translator {

template <class Plain, class WeightLayout> struct Packed : Plain {
  WeightLayout weight_layout;

  Packed(const Plain& plain, WeightLayout packing) : Plain(plain), weight_layout(packing) {}
  std::string attributes() const override { return text("{}: {}", weight_layout.name(), Plain::attributes()); }
  void evaluate(Evaluation& evaluation) const override {
    evaluation.inputs[1] = weight_layout.unpack(evaluation.inputs[1]);
    Plain::evaluate(evaluation);
  }
};

struct PanelMatMul final : Packed<MatMul, Panels> {
  using Packed::Packed;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool shares_right(const Node& node) const override { return node.inputs[1].rank() == 3; }
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<PanelMatMul>(*this); }
};

struct DirectConv final : Packed<Conv, Panels> {
  using Packed::Packed;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<DirectConv>(*this); }
};

/// Each group has one channel and one output.
struct DepthwiseConv final : Packed<Conv, ByTap> {
  using Packed::Packed;
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<DepthwiseConv>(*this); }
};

/// The candidate of Cell::gru is a product of its own, and so starts a panel.
struct PanelRecurrent final : Packed<Recurrent, SplitPanels> {
  using Packed::Packed;
  void evaluate(Evaluation& evaluation) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  int64_t scratch_bytes(const Node& node) const override;
};

/// Looks up embeddings: the columns of a matrix in Panels, operand 1, that operand 0 indexes, as float32 [..., depth].
struct PanelGather final : Primitive {
  Panels weight_layout;

  explicit PanelGather(Panels packing) : weight_layout(packing) {}
  std::string_view name() const override { return "gather_columns"; }
  std::string attributes() const override { return weight_layout.name(); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
};

/// Packs operand 1, and adds the layer.
template <class Layer> Values add_packed(Layer layer, Values inputs) {
  inputs[1] = layer.weight_layout.pack(inputs[1]);
  return inputs[0].graph().add(std::move(layer), inputs);
}

} // namespace ingot::translator
