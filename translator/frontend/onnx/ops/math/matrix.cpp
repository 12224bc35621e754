// Operators on the last two axes, seen as matrices.
#include <cmath>

#include "frontend/onnx/call.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/named_op.hpp"

namespace ingot::translator {
namespace {

/// How far above the main diagonal each element lies.
Value diagonal_numbers(Value x) { return iota(x.graph(), x.dim(-1)) - iota_along(x.graph(), x.dim(-2), 0, 2); }

Value triangle(Call& c) {
  const Value k = c.has_input(1) ? reshape(c[1], {}) : scalar(c.graph(), 0, DType::i64);
  const Value diagonals = diagonal_numbers(c[0]);
  return where(c.flag("upper", 1) ? diagonals >= k : diagonals <= k, c[0], c.constant(Tensor(c[0].dtype(), {})));
}

Value eye_like(Call& c) {
  if (c[0].rank() != 2) fail(Status::shape_mismatch, "{} is no matrix", to_string(c[0].shape()));
  const Value ones = equal(diagonal_numbers(c[0]), size_scalar(c.graph(), c.integer("k")));
  return cast(ones, c.has("dtype") ? c.dtype("dtype") : c.declared_dtype(0));
}

/// Rotates the rows into a triangle, which keeps the determinant and needs no pivots.
double determinant_of(const Tensor& matrices, int64_t which) {
  const int64_t n = matrices.sizes()[1];
  std::vector<double> m(n * n);
  for (int64_t i = 0; i < n * n; ++i) m[i] = matrices.real(which * n * n + i);
  double product = 1;
  for (int64_t k = 0; k < n; ++k) {
    for (int64_t i = k + 1; i < n; ++i) {
      if (m[i * n + k] == 0) continue;
      const double length = std::hypot(m[k * n + k], m[i * n + k]);
      const double cosine = m[k * n + k] / length;
      const double sine = m[i * n + k] / length;
      for (int64_t j = k; j < n; ++j) {
        const double above = m[k * n + j];
        m[k * n + j] = cosine * above + sine * m[i * n + j];
        m[i * n + j] = cosine * m[i * n + j] - sine * above;
      }
    }
    product *= m[k * n + k];
  }
  return product;
}

Value determinant(Call& c) {
  const Value x = c[0];
  const Dim& n = x.dim(-2);
  if (x.dtype() != DType::f32 && x.dtype() != DType::f64) fail("it is not defined for {}", to_string(x.dtype()));
  require_equal(c.graph(), n, x.dim(-1), text("the matrices of {} are not square", to_string(x.shape())));
  const Shape leading(x.shape().begin(), x.shape().end() - 2);
  const Dim count = element_count(leading);
  const auto evaluator = [](Evaluation& e) {
    for (int64_t i = 0; i < e.outputs[0].count(); ++i) e.outputs[0].set_real(i, determinant_of(e.inputs[0], i));
  };
  return reshape(add_operation({.name = "determinant",
                                .results = {{x.dtype(), {count}}},
                                .evaluator = evaluator,
                                .scratch = max_bytes({x.dtype(), {n, n}}),
                                .work = floor_div(count * n * n * n, 3)},
                               {reshape(x, {count, n, n})})[0],
                 leading);
}

} // namespace

void add_matrix_ops(Operators& ops) {
  ops.add("Trilu", since(14), triangle);
  ops.add("Trilu", microsoft(), triangle);
  ops.add("EyeLike", since(9), eye_like);
  ops.add("Det", since(11), determinant);
}

} // namespace ingot::translator
