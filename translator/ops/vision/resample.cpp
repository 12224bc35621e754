#include "ops/vision/resample.hpp"

#include <algorithm>

#include "ir/builder.hpp"

namespace ingot::translator {
namespace {

/// Blends in double precision, if there are weights.
Tensor resample_axis(const Tensor& x, int64_t axis, int64_t size, const Tensor& indices, const Tensor* weights) {
  Ints sizes = x.sizes();
  sizes[axis] = size;
  Tensor result(weights != nullptr ? DType::f64 : x.dtype(), sizes);
  const int64_t inner = dense_strides(sizes)[axis];
  const int64_t taps = indices.count() / size;
  for (int64_t i = 0; i < result.count(); ++i) {
    const int64_t start = i / inner / size * x.sizes()[axis] * inner + i % inner;
    const int64_t first = i / inner % size * taps;
    if (weights == nullptr) {
      result.copy_elements(i, x, start + indices.integer(first) * inner);
      continue;
    }
    double sum = 0;
    for (int64_t t = first; t < first + taps; ++t) sum += weights->real(t) * x.real(start + indices.integer(t) * inner);
    result.set_real(i, sum);
  }
  return result;
}

Value resample_together(Value x, std::span<const ResampledAxis> axes) {
  Resample resize;
  resize.axis = axes[0].axis;
  const auto flat = [](Value table) { return reshape(table, {element_count(table.shape())}); };
  Values inputs{x};
  for (const ResampledAxis& axis : axes) {
    resize.sizes.push_back(axis.indices.dim(0));
    inputs.push_back(flat(cast(axis.indices, DType::i32)));
  }
  for (const ResampledAxis& axis : axes) {
    if (!axis.weights) continue;
    resize.taps.push_back(axis.indices.dim(1));
    inputs.push_back(flat(cast(axis.weights, x.dtype())));
  }
  return x.graph().add(std::move(resize), inputs)[0];
}

} // namespace

std::string Resample::attributes() const {
  return text("axis={} sizes={} taps={}", axis, to_string(sizes), to_string(taps));
}

std::vector<Type> Resample::infer(const std::vector<Type>& inputs) const {
  Type result = inputs[0];
  std::copy(sizes.begin(), sizes.end(), result.shape.begin() + axis);
  return {result};
}

void Resample::evaluate(Evaluation& evaluation) const {
  Tensor& result = evaluation.outputs[0];
  Tensor x = evaluation.inputs[0];
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    const Tensor* weights = taps.empty() ? nullptr : &evaluation.inputs[1 + sizes.size() + i];
    x = resample_axis(x, axis + i, result.sizes()[axis + i], evaluation.inputs[1 + i], weights);
  }
  if (x.dtype() == result.dtype()) {
    result = x;
    return;
  }
  for (int64_t i = 0; i < x.count(); ++i) result.set_real(i, x.real(i));
}

Dim Resample::multiply_adds(const Node& node) const {
  return taps.empty() ? 0 : element_count(node.types[0].shape) * element_count(taps);
}

PrimitivePtr Resample::permuted(const Ints& order) const {
  const Ints landing = inverse(order);
  if (sizes.size() == 2 && landing[axis + 1] != landing[axis] + 1) return nullptr;
  auto moved = std::make_shared<Resample>(*this);
  moved->axis = landing[axis];
  return moved;
}

Shape Resample::as_images(const Shape& shape) const {
  return {element_count(shape, 0, axis), shape[axis], sizes.size() == 2 ? shape[axis + 1] : 1,
          element_count(shape, axis + std::ssize(sizes), std::ssize(shape))};
}

bool Resample::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  return index == 0 ? accepts_output(node, index, layout) : layout.is_dense();
}

bool Resample::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  const std::optional<Layout> images = layout.reshaped(as_images(layout.shape));
  // Single elements that lie apart belong to a transposed tensor, which is better copied.
  return layout.is_dense() || (images && layout.has_unit_inner_stride() && images->has_unit_inner_stride());
}

Value resample(Value x, const std::vector<ResampledAxis>& axes) {
  // With more than two taps, two passes are less work than one.
  const auto is_cheap = [](const ResampledAxis& axis) { return axis.indices.dim(1).upper() <= 2; };
  for (size_t end = axes.size(); end > 0;) {
    const bool pairs =
        end > 1 && axes[end - 2].axis + 1 == axes[end - 1].axis && is_cheap(axes[end - 2]) && is_cheap(axes[end - 1]);
    const size_t count = pairs ? 2 : 1;
    end -= count;
    x = resample_together(x, std::span(axes).subspan(end, count));
  }
  return x;
}

} // namespace ingot::translator
