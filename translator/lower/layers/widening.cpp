#include "lower/layers/widening.hpp"

namespace ingot::translator {

void WidenNumbers::evaluate(Evaluation& evaluation) const {
  Tensor& wide = evaluation.outputs[0];
  for (int64_t i = 0; i < wide.count(); ++i) wide.set_real(i, evaluation.inputs[0].real(i));
}

std::vector<Type> WidenBlocks::infer(const std::vector<Type>& inputs) const {
  return {{DType::f32, {inputs[0].shape[0], layout.format.depth, panel_width}}};
}

void WidenBlocks::evaluate(Evaluation& evaluation) const {
  const BlockFormat& format = layout.format;
  layout.unpack(evaluation.inputs);
  for (int64_t column = 0; column < format.columns; ++column) {
    const std::vector<double> weights = format.column(evaluation.inputs, column);
    const int64_t first = column / panel_width * format.depth * panel_width + column % panel_width;
    for (int64_t k = 0; k < format.depth; ++k) evaluation.outputs[0].set_real(first + k * panel_width, weights[k]);
  }
}

Value widened_panels(const BlockWeights& weights) {
  const BlockPanels layout{weights.format};
  return weights.operands[0].graph().add(WidenBlocks(layout), layout.pack(weights.operands, /*may_narrow=*/true))[0];
}

} // namespace ingot::translator
