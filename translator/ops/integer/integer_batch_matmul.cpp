#include "ops/integer/integer_batch_matmul.hpp"

#include <algorithm>

#include "ingot/core/task_size.hpp"
#include "ingot/kernels/integer/batch_matmul_layout.hpp"

namespace ingot::translator {

std::string IntegerBatchMatMul::attributes() const {
  return text("{} to {}", to_string(multiplication), result ? to_string(*result) : "float32");
}

std::vector<Type> IntegerBatchMatMul::infer(const std::vector<Type>& inputs) const {
  Shape shape = inputs[0].shape;
  shape.back() = inputs[1].shape.back();
  return {{result ? DType::i8 : DType::f32, shape}};
}

void IntegerBatchMatMul::evaluate(Evaluation& evaluation) const {
  const std::span<const int8_t> left = evaluation.inputs[0].elements<int8_t>();
  const std::span<const int8_t> right = evaluation.inputs[1].elements<int8_t>();
  Tensor& y = evaluation.outputs[0];
  const int64_t rows = y.sizes().end()[-2];
  const int64_t columns = y.sizes().back();
  const int64_t depth = evaluation.inputs[0].sizes().back();
  for (int64_t i = 0; i < y.count(); ++i) {
    const int64_t row = i / columns;
    const int64_t column_start = row / rows * depth * columns + i % columns;
    int32_t sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      sum += (left[row * depth + k] - multiplication.left_zero) *
             (right[column_start + k * columns] - multiplication.right_zero);
    }
    const double real = sum * double{multiplication.factor};
    y.set_real(i, result ? result->quantize(real) : real);
  }
}

Dim IntegerBatchMatMul::multiply_adds(const Node& node) const {
  return element_count(node.types[0].shape) * node.inputs[0].dim(-1);
}

bool IntegerBatchMatMul::accepts_input(const Node& /*node*/, size_t index, const Layout& layout) const {
  return layout.has_unit_inner_stride() || (index == 1 && layout.strides.end()[-2] == 1);
}

bool IntegerBatchMatMul::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return layout.has_unit_inner_stride();
}

int64_t IntegerBatchMatMul::tasks(const Node& node) const {
  constexpr int64_t most_tasks = 8;
  return std::clamp<int64_t>(multiply_adds(node).upper() / detail::least_shared_work, 1, most_tasks);
}

int64_t IntegerBatchMatMul::scratch_bytes(const Node& node) const {
  return tasks(node) * detail::batch_matmul_task_bytes(node.inputs[1].dim(-2).upper(), node.inputs[1].dim(-1).upper());
}

} // namespace ingot::translator
