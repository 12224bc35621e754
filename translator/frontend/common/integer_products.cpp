#include "frontend/common/integer_products.hpp"

#include "ir/builder.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/integer/dynamic_range.hpp"
#include "ops/integer/integer_conv.hpp"
#include "ops/integer/quantize.hpp"

namespace ingot::translator {

QuantizedTensor quantize_dynamically(Value x) {
  const Values range = x.graph().add(DynamicRange(), {x});
  return {quantize_plainly(x, range[0], range[1], DType::u8), range[0], range[1]};
}

Value centered(Value values, Value zero, int64_t axis, DType dtype) {
  if (!is_byte(values.dtype())) fail("the operands must be int8 or uint8, not {}", to_string(values.dtype()));
  if (!zero) return cast(values, dtype);
  if (zero.dtype() != values.dtype()) fail("a zero point must have the type of its tensor");
  return cast(values, dtype) - cast(zero.rank() > 1 ? zero : spread(zero, values.shape(), {.axis = axis}), dtype);
}

Value as_integer_layer(Value exact, const Window& window, Value values, Value zero) {
  const Tensor* matrices = exact.operand(1).constant();
  if (matrices == nullptr || matrices->count() == 0 || (zero && element_count(zero.shape()) != 1)) return {};
  const IntegerFilters filters = integer_filters(*matrices, window);
  if (filters.depth() > deepest_integer_product) return {};
  IntegerConv layer;
  layer.window = window;
  Values inputs{conform(values, exact.operand(0).shape())};
  if (zero && zero.constant() == nullptr) {
    inputs.push_back(reshape(zero, {1}));
  } else {
    layer.input_zero = zero ? static_cast<int32_t>(zero.constant()->integer(0)) : 0;
  }
  return integer_conv(layer, filters, inputs);
}

Value matmul_integer(Value a, Value b, Value a_zero, Value b_zero) {
  const Value exact = matmul(centered(a, a_zero, -2, DType::i32), centered(b, b_zero, -1, DType::i32));
  const bool is_simple = exact.from<MatMul>() != nullptr && b.rank() == 2;
  const Value sums = is_simple ? as_integer_layer(exact, Window{}, a, a_zero) : Value{};
  return sums ? sums : exact;
}

Value scaled_product(const QuantizedTensor& a, const QuantizedTensor& b) {
  return cast(matmul_integer(a.values, b.values, a.zero, b.zero), DType::f32) * b.scale * a.scale;
}

} // namespace ingot::translator
