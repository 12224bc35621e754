#include "ops/dense/matmul.hpp"

#include "ir/builder.hpp"

namespace ingot::translator {
namespace {

struct ProductSizes {
  int64_t rows; ///< Of all matrices together.
  int64_t rows_per_right_matrix;
  int64_t depth;
  int64_t columns;
};

template <class T>
std::vector<T> multiply(const std::vector<T>& a, const std::vector<T>& b, const ProductSizes& sizes) {
  std::vector<T> sums(sizes.rows * sizes.columns);
  for (int64_t row = 0; row < sizes.rows; ++row) {
    T* results = sums.data() + row * sizes.columns;
    for (int64_t k = 0; k < sizes.depth; ++k) {
      const T factor = a[row * sizes.depth + k];
      const T* right = b.data() + (row / sizes.rows_per_right_matrix * sizes.depth + k) * sizes.columns;
      for (int64_t column = 0; column < sizes.columns; ++column) results[column] += factor * right[column];
    }
  }
  return sums;
}

std::vector<uint64_t> to_wrapping(const Tensor& tensor) {
  const Ints integers = tensor.integers();
  return {integers.begin(), integers.end()};
}

Shape leading_axes(Value matrices) { return {matrices.shape().begin(), matrices.shape().end() - 2}; }

Value with_leading_axes(Value matrices, Shape shape) {
  shape.insert(shape.end(), matrices.shape().end() - 2, matrices.shape().end());
  return expand(matrices, shape);
}

Value with_depth(Value x, int64_t axis, const Dim& depth) {
  Shape shape = x.shape();
  shape[normalize_axis(axis, x.rank())] = depth;
  return conform(x, shape);
}

} // namespace

bool suits_epilogue(const Type& result) {
  return result.dtype == DType::f32 && (result.shape.back().upper() > 4 || element_count(result.shape).upper() < 1024);
}

std::string MatMul::attributes() const {
  return text("{}{}", has_bias ? "with bias" : "without bias", epilogue.attributes());
}

std::vector<Type> MatMul::infer(const std::vector<Type>& inputs) const {
  Type result = inputs[0];
  result.shape.back() = inputs[1].shape.back();
  return {result};
}

void MatMul::evaluate(Evaluation& evaluation) const {
  const Tensor& a = evaluation.inputs[0];
  const Tensor& b = evaluation.inputs[1];
  Tensor& result = evaluation.outputs[0];
  const int64_t columns = result.sizes().back();
  const int64_t rows = result.count() / columns;
  const bool is_shared = b.rank() == 2;
  const ProductSizes sizes{rows, is_shared ? rows : a.sizes()[a.rank() - 2], a.sizes().back(), columns};

  if (is_integer(a.dtype())) {
    const std::vector<uint64_t> sums = multiply(to_wrapping(a), to_wrapping(b), sizes);
    for (int64_t i = 0; i < result.count(); ++i) result.set_integer(i, static_cast<int64_t>(sums[i]));
    return;
  }
  const std::vector<double> sums = multiply(to_reals(a), to_reals(b), sizes);
  for (int64_t i = 0; i < result.count(); ++i) {
    result.set_real(i, has_bias ? sums[i] + evaluation.inputs[2].real(i % columns) : sums[i]);
  }
  epilogue.apply(evaluation);
}

Dim MatMul::multiply_adds(const Node& node) const {
  return element_count(node.types[0].shape) * node.inputs[0].dim(-1);
}

bool MatMul::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  if (is_epilogue_operand(node, index)) return accepts_operand(node, layout);
  if (index == 0) {
    // A transposed left operand works, but a deep one would touch a new cache line with each step.
    constexpr int64_t shallow = 64;
    const bool reads_well = layout.has_unit_inner_stride() || layout.shape.back().upper() <= shallow;
    return reads_well && (!shares_right(node) || as_rows(layout));
  }
  return index == 1 ? layout.has_unit_inner_stride() : layout.is_dense();
}

bool MatMul::accepts_output(const Node& node, size_t /*index*/, const Layout& layout) const {
  return layout.has_unit_inner_stride() && (!shares_right(node) || as_rows(layout));
}

Value matmul(Value a, Value b) {
  const std::string complaint = text("cannot multiply {} by {}", to_string(a.type()), to_string(b.type()));
  const bool is_number = is_float(a.dtype()) || (is_integer(a.dtype()) && bit_size(a.dtype()) >= 8);
  if (a.rank() == 0 || b.rank() == 0 || a.dtype() != b.dtype() || !is_number)
    fail(Status::shape_mismatch, "{}", complaint);
  if (is_narrow_float(a.dtype())) {
    return cast(matmul(cast(a, DType::f32), cast(b, DType::f32)), a.dtype());
  }
  const Dim left_depth = a.dim(-1);
  const Dim right_depth = b.dim(b.rank() == 1 ? 0 : -2);
  require_equal(a.graph(), left_depth, right_depth, complaint);
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, {0}), b), {-2});

  const Dim depth = right_depth.is_constant() ? right_depth : left_depth;
  a = with_depth(a, -1, depth);
  b = with_depth(b, -2, depth);
  const Shape leading = broadcast_shapes({leading_axes(a), leading_axes(b)});
  b = element_count(leading_axes(b)) == 1 ? reshape(b, {depth, b.dim(-1)}) : with_leading_axes(b, leading);
  return a.graph().add(MatMul(), {with_leading_axes(a, leading), b})[0];
}

std::optional<Layout> as_rows(const Layout& layout) {
  return layout.reshaped({element_count(layout.shape, 0, std::ssize(layout.shape) - 1), layout.shape.back()});
}

std::vector<double> to_reals(const Tensor& tensor) {
  if (tensor.dtype() == DType::f32) return {tensor.elements<float>().begin(), tensor.elements<float>().end()};
  std::vector<double> reals(tensor.count());
  for (int64_t i = 0; i < tensor.count(); ++i) reals[i] = tensor.real(i);
  return reals;
}

} // namespace ingot::translator
