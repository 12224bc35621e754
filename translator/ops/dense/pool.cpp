#include "ops/dense/pool.hpp"

#include <cmath>

#include "ir/builder.hpp"
#include "ops/dense/matmul.hpp"

namespace ingot::translator {

std::string_view Pool::name() const {
  constexpr std::string_view names[] = {"max_pool", "sum_pool", "average_pool", "arg_max_pool"};
  return names[static_cast<size_t>(pooling)];
}

std::vector<Type> Pool::infer(const std::vector<Type>& inputs) const {
  const DType dtype = inputs[0].dtype;
  const bool compares = pooling == Pooling::max || pooling == Pooling::arg_max;
  if (dtype != DType::f32 && dtype != DType::f64 && !(compares && (dtype == DType::i8 || dtype == DType::u8))) {
    fail("{} is not defined for {}", name(), to_string(dtype));
  }
  return {
      {pooling == Pooling::arg_max ? DType::i64 : dtype, window.output_shape(inputs[0].shape, inputs[0].shape.back())}};
}

void Pool::evaluate(Evaluation& evaluation) const {
  const Ints& sizes = evaluation.inputs[0].sizes();
  const std::vector<double> x = to_reals(evaluation.inputs[0]);
  const int64_t channels = sizes.back();
  const int64_t image_pixels = std::ssize(x) / channels / sizes[0];

  const auto pooled = [&](const std::vector<WindowLink>& links, int64_t channel) -> double {
    double sum = 0;
    double largest = -HUGE_VAL;
    int64_t winner = -1;
    for (const WindowLink& link : links) {
      const double value = x[link.pixel * channels + channel];
      sum += value;
      if (winner < 0 || value > largest || (std::isnan(value) && !std::isnan(largest))) {
        largest = value;
        winner = link.pixel % image_pixels;
      }
    }
    if (pooling == Pooling::max) return largest;
    if (pooling == Pooling::arg_max) return static_cast<double>(winner);
    return pooling == Pooling::average && !links.empty() ? sum / static_cast<double>(links.size()) : sum;
  };
  for_each_window(window, sizes, evaluation.bindings, [&](int64_t pixel, const std::vector<WindowLink>& links) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      evaluation.outputs[0].set_real(pixel * channels + channel, pooled(links, channel));
    }
  });
  epilogue.apply(evaluation);
}

bool Pool::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  return is_epilogue_operand(node, index) ? accepts_operand(node, layout) : layout.has_unit_inner_stride();
}

bool Pool::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return layout.has_unit_inner_stride();
}

Value pool(Value x, Pooling pooling, const Window& window) {
  if (!is_half(x.dtype())) return x.graph().add(Pool(pooling, window), {x})[0];
  const Value result = pool(cast(x, DType::f32), pooling, window);
  return pooling == Pooling::arg_max ? result : cast(result, x.dtype());
}

} // namespace ingot::translator
