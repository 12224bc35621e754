#include "passes/underflow.hpp"

#include <algorithm>
#include <cmath>

#include "passes/first_layers.hpp"

namespace ingot::translator {

bool tolerates_underflow(Value activations, const Tensor& weights) {
  const auto is_ordinary = [](float weight) { return std::abs(weight) >= 0x1p-40F; };
  return std::ranges::any_of(weights.elements<float>(), is_ordinary) && follows_layers(activations);
}

} // namespace ingot::translator
