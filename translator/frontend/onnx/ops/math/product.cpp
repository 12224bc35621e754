// Matrix products.
#include "frontend/common/fused_activation.hpp"
#include "frontend/onnx/call.hpp"
#include "ops/dense/matmul.hpp"

namespace ingot::translator {
namespace {

Value scaled(Value x, double factor) {
  if (factor == 1) return x;
  return is_float(x.dtype()) ? x * factor : cast(cast(x, DType::f64) * factor, x.dtype());
}

Value gemm(const Call& c) {
  const auto matrix = [&](size_t input, const char* transposed) {
    const Value x = c[input];
    const bool has_any_rank = input == 0 && c.opset() >= 29;
    if (x.rank() != 2 && !has_any_rank)
      fail(Status::shape_mismatch, "input {} must be a matrix, not {}", input, to_string(x.shape()));
    return c.integer(transposed, 0) != 0 && x.rank() > 1 ? move_axis(x, -1, -2) : x;
  };
  const Value left = matrix(0, "transA");
  const Value product = scaled(matmul(left, matrix(1, "transB")), c.real("alpha", 1));
  const Value addend = c.optional(2);
  const double beta = c.real("beta", 1);
  return addend && beta != 0 ? conform(product + scaled(addend, beta), product.shape()) : product;
}

Value fused_gemm(Call& c) {
  std::vector<double> parameters;
  if (c.has("activation_alpha")) parameters.push_back(c.real("activation_alpha"));
  for (const char* second : {"activation_beta", "activation_gamma"}) {
    if (parameters.size() == 1 && c.has(second)) parameters.push_back(c.real(second));
  }
  return fused_activation(gemm(c), c.string("activation", ""), parameters);
}

Value fused_matmul(Call& c) {
  const auto operand = [&](size_t input, const std::string& letter) {
    Value x = c[input];
    if (c.flag("transBatch" + letter, 0)) x = move_axis(x, 0, -2);
    return c.flag("trans" + letter, 0) && x.rank() > 1 ? move_axis(x, -1, -2) : x;
  };
  const Value left = operand(0, "A");
  return scaled(matmul(left, operand(1, "B")), c.real("alpha", 1));
}

} // namespace

void add_product_ops(Operators& ops) {
  ops.add("MatMul", since(1), [](Call& c) { return matmul(c[0], c[1]); });
  ops.add("Gemm", since(1), gemm);
  ops.add("FusedGemm", microsoft(), fused_gemm);
  ops.add("FusedMatMul", microsoft(), fused_matmul);
  ops.add("TransposeMatMul", microsoft(), fused_matmul);
}

} // namespace ingot::translator
