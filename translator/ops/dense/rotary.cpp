#include "ops/dense/rotary.hpp"

#include "ir/builder.hpp"

namespace ingot::translator {

Value in_halves(Value x) {
  Shape shape = x.shape();
  shape.back() = 2;
  shape.push_back(floor_div(x.dim(-1), 2));
  return reshape(x, shape);
}

Value rotate_halves(Value x, Value cosines, Value sines) {
  const Value signs = x.graph().add_constant(Tensor::of_reals({-1, 1}, x.dtype()).reshaped({2, 1}));
  return x * cosines + slice(x, -2, 1, 2, -1) * (sines * signs);
}

} // namespace ingot::translator
