#include "ops/elementwise/complex.hpp"

#include <algorithm>

#include "ops/named_op.hpp"

namespace ingot::translator {
namespace {

Value reinterpret(Value x, const Type& as) {
  const auto evaluator = [](Evaluation& e) {
    std::copy_n(e.inputs[0].bytes(), e.inputs[0].byte_count(), e.outputs[0].bytes());
  };
  return add_operation({.name = "copy_bytes", .results = {as}, .evaluator = evaluator}, {x})[0];
}

} // namespace

Value complex_parts(Value x) {
  Shape shape = x.shape();
  shape.emplace_back(2);
  return reinterpret(x, {x.dtype() == DType::c64 ? DType::f32 : DType::f64, shape});
}

Value from_complex_parts(Value parts) {
  return reinterpret(parts, {parts.dtype() == DType::f32 ? DType::c64 : DType::c128,
                             {parts.shape().begin(), parts.shape().end() - 1}});
}

} // namespace ingot::translator
