#include "ops/integer/integer_ops.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/dense/matmul.hpp"
#include "ops/indexing/view.hpp"

namespace ingot::translator {

int32_t OutputQuantization::quantize(double result) const {
  return static_cast<int32_t>(std::clamp<double>(std::nearbyint(result) + zero, lowest, highest));
}

std::string to_string(const OutputQuantization& result) {
  return text("zero {} in {}..{}", result.zero, result.lowest, result.highest);
}

int32_t Addition::of(int64_t left_value, int64_t right_value) const {
  return result.quantize(static_cast<double>(left_value - left.zero) * left.factor +
                         static_cast<double>(right_value - right.zero) * right.factor);
}

std::string to_string(const Addition& addition) {
  return text("(a - {}) * {} + (b - {}) * {} to {}", addition.left.zero, addition.left.factor, addition.right.zero,
              addition.right.factor, to_string(addition.result));
}

bool is_rows(const Layout& layout) {
  return layout.is_dense() || (!layout.shape.empty() && layout.has_unit_inner_stride() && as_rows(layout));
}

std::string Lookup::attributes() const { return text("{} {:x}", to_string(table.dtype()), table.hash()); }

void Lookup::evaluate(Evaluation& evaluation) const {
  for (int64_t i = 0; i < evaluation.inputs[0].count(); ++i) {
    evaluation.outputs[0].set_integer(i, of(evaluation.inputs[0].integer(i)));
  }
}

bool Lookup::only_changes_sign(DType input) const {
  for (int64_t step = 0; step < 256; ++step) {
    if (of(lowest_integer(input) + step) != lowest_integer(table.dtype()) + step) return false;
  }
  return true;
}

Value lookup_behind(Value x) {
  x = behind_views(x);
  return x.from<Lookup>() != nullptr ? x : Value{};
}

Value with_same_views(Value x, Value source, Value replacement) {
  if (x == source) return replacement;
  return x.graph().add(x.node->primitive, {with_same_views(x.operand(0), source, replacement)})[0];
}

Value look_up(Value values, DType to, const std::function<int64_t(int64_t)>& function) {
  if (const Value earlier = lookup_behind(values)) {
    const Lookup& first = *earlier.from<Lookup>();
    const auto both = [&](int64_t value) { return function(first.of(value)); };
    return with_same_views(values, earlier, look_up(earlier.operand(0), to, both));
  }
  Lookup lookup(Tensor(to, {256}));
  for (int64_t value = lowest_integer(values.dtype()); value <= highest_integer(values.dtype()); ++value) {
    lookup.table.set_integer(value & 255, function(value));
  }
  return to == values.dtype() && lookup.only_changes_sign(to) ? values : values.graph().add(lookup, {values})[0];
}

Value with_signedness(Value values, DType to) {
  if (values.dtype() == to) return values;
  // Most of these changes cancel, and the layers after them should not be said to come from their nodes.
  std::vector<Origin>& origins = values.graph().current_origins;
  const Value earlier = lookup_behind(values);
  const std::vector<Origin> usual = std::exchange(origins, earlier ? earlier.node->origins : std::vector<Origin>{});
  const Value result = look_up(values, to, [&](int64_t value) { return value + (to == DType::u8 ? 128 : -128); });
  origins = usual;
  return result;
}

std::string IntegerPool::attributes() const {
  if (!averaging) return to_string(window);
  return text("{} zero {} {} times {} {}", to_string(window), averaging->zero, averaging->divides ? "mean" : "sum",
              averaging->scale, to_string(averaging->result));
}

std::vector<Type> IntegerPool::infer(const std::vector<Type>& inputs) const {
  return {{DType::i8, window.output_shape(inputs[0].shape, inputs[0].shape.back())}};
}

void IntegerPool::evaluate(Evaluation& evaluation) const {
  const Tensor& x = evaluation.inputs[0];
  const int64_t channels = x.sizes().back();
  for_each_window(window, x.sizes(), evaluation.bindings, [&](int64_t pixel, const std::vector<WindowLink>& links) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      int64_t largest = -128;
      int64_t sum = 0;
      for (const WindowLink& link : links) {
        largest = std::max(largest, x.integer(link.pixel * channels + channel));
        sum += x.integer(link.pixel * channels + channel);
      }
      int64_t value = largest;
      if (averaging) {
        const double taps = averaging->divides && !links.empty() ? static_cast<double>(links.size()) : 1;
        const auto centered = static_cast<double>(sum - averaging->zero * std::ssize(links));
        value = averaging->result.quantize(centered * averaging->scale / taps);
      }
      evaluation.outputs[0].set_integer(pixel * channels + channel, value);
    }
  });
}

bool IntegerPool::accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return layout.has_unit_inner_stride();
}

bool IntegerPool::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return is_rows(layout);
}

void PixelSums::evaluate(Evaluation& evaluation) const {
  const Tensor& image = evaluation.inputs[1];
  Tensor& sums = evaluation.outputs[0];
  for (int64_t channel = 0; channel < sums.count(); ++channel) {
    int64_t sum = evaluation.inputs[0].integer(channel);
    for (int64_t i = channel; i < image.count(); i += sums.count()) sum += image.integer(i);
    sums.set_integer(channel, sum);
  }
}

std::string IntegerSoftmax::attributes() const {
  return text("scale {} times {} {}", input_scale, factor, to_string(result));
}

void IntegerSoftmax::evaluate(Evaluation& evaluation) const {
  const std::vector<double> values = to_reals(evaluation.inputs[0]);
  const int64_t columns = evaluation.inputs[0].sizes().back();
  for (auto row = values.begin(); row != values.end(); row += columns) {
    const double largest = *std::max_element(row, row + columns);
    const auto weight = [&](int64_t column) { return std::exp((row[column] - largest) * input_scale); };
    double total = 0;
    for (int64_t column = 0; column < columns; ++column) total += weight(column);
    for (int64_t column = 0; column < columns; ++column) {
      evaluation.outputs[0].set_integer(row - values.begin() + column,
                                        result.quantize(weight(column) / total * factor));
    }
  }
}

} // namespace ingot::translator
