#include "ops/integer/dynamic_range.hpp"

#include <algorithm>
#include <cmath>

#include "support/error.hpp"

namespace ingot::translator {

std::vector<Type> DynamicRange::infer(const std::vector<Type>& inputs) const {
  if (inputs[0].dtype != DType::f32) fail("dynamic quantisation takes float32, not {}", to_string(inputs[0].dtype));
  return {{DType::f32, {}}, {DType::u8, {}}};
}

void DynamicRange::evaluate(Evaluation& evaluation) const {
  float lowest = 0;
  float highest = 0;
  for (const float value : evaluation.inputs[0].elements<float>()) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  const float scale = highest == lowest ? 1 : (highest - lowest) / 255;
  evaluation.outputs[0].set_real(0, scale);
  evaluation.outputs[1].set_real(0, std::nearbyint(-lowest / scale));
}

bool DynamicRange::accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  // The order of the elements makes no difference, as long as there are no gaps.
  Ints order = axis_range(0, std::ssize(layout.shape));
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) { return layout.strides[axis].upper(); });
  return layout.is_dense() || layout.transposed(order).is_dense();
}

} // namespace ingot::translator
