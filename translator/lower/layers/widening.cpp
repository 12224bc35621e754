#include "lower/layers/widening.hpp"

namespace ingot::translator {

void WidenNumbers::evaluate(Evaluation& evaluation) const {
  Tensor& wide = evaluation.outputs[0];
  for (int64_t i = 0; i < wide.count(); ++i) wide.set_real(i, evaluation.inputs[0].real(i));
}

std::vector<Type> WidenBlocks::infer(const std::vector<Type>& inputs) const {
  return {{DType::f32, {inputs[0].shape[0], layout.depth, panel_width}}};
}

void WidenBlocks::evaluate(Evaluation& evaluation) const {
  const Tensor values = layout.unpack(evaluation.inputs[0]);
  const Tensor scales = Panels{layout.columns}.unpack(evaluation.inputs[1]);
  const Tensor zeros = Panels{layout.columns}.unpack(evaluation.inputs[2]);
  for (int64_t k = 0; k < layout.depth; ++k) {
    for (int64_t column = 0; column < layout.columns; ++column) {
      const int64_t entry = k / block * layout.columns + column;
      const int64_t centered = values.integer(k * layout.columns + column) - zeros.integer(entry);
      evaluation.outputs[0].set_real((column / panel_width * layout.depth + k) * panel_width + column % panel_width,
                                     static_cast<double>(centered) * scales.real(entry));
    }
  }
}

Value widened_panels(const BlockTables& weights) {
  const BitPanels layout{weights.values.dim(0).value(), weights.values.dim(1).value(), weights.bits()};
  const Panels panels{layout.columns};
  return weights.values.graph().add(
      WidenBlocks(layout, weights.block),
      {layout.pack(weights.values), panels.pack(weights.scales), panels.pack(weights.zeros)})[0];
}

} // namespace ingot::translator
