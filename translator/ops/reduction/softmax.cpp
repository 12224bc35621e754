#include "ops/reduction/softmax.hpp"

#include <cmath>

#include "ir/builder.hpp"
#include "ir/log1p.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/reduction/reduction_axes.hpp"

namespace ingot::translator {
namespace {

Value add_softmax(Value x, int64_t axis, Softmax::Result result) {
  axis = normalize_axis(axis, x.rank());
  if (x.dtype() == DType::f32) return x.graph().add(Softmax(axis, result), {x})[0];
  const Value shifted = x - reduce(x, Fold::max, {axis});
  const Value weights = exp(shifted);
  const auto sum = [&](Value terms) { return reduce(terms, Fold::sum, {axis}); };
  if (result == Softmax::Result::probability) return weights / sum(weights);
  // The peak's own weight of 1 would round small ones away.
  const Value is_peak = equal(shifted, 0);
  return shifted - log1p(sum(where(is_peak, 0, weights)) + (sum(cast(is_peak, x.dtype())) - 1));
}

} // namespace

void Softmax::evaluate(Evaluation& evaluation) const {
  const Tensor& x = evaluation.inputs[0];
  const ReductionSlices slices(x.sizes(), {axis});
  for (const int64_t start : slices.starts) {
    double peak = -HUGE_VAL;
    for (const int64_t offset : slices.offsets) peak = std::max(peak, x.real(start + offset));
    double peaks = 0;
    double others = 0;
    for (const int64_t offset : slices.offsets) {
      const double shifted = x.real(start + offset) - peak;
      (shifted == 0 ? peaks : others) += std::exp(shifted);
    }
    const double total = peaks + others;
    const double log_total = std::log1p(peaks - 1 + others);
    for (const int64_t offset : slices.offsets) {
      const double shifted = x.real(start + offset) - peak;
      evaluation.outputs[0].set_real(start + offset, logarithm ? shifted - log_total : std::exp(shifted) / total);
    }
  }
}

PrimitivePtr Softmax::permuted(const Ints& order) const {
  const auto moved = std::make_shared<Softmax>(*this);
  moved->axis = inverse(order)[axis];
  return moved;
}

bool Softmax::accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return suits_vectors(layout);
}
bool Softmax::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return suits_vectors(layout);
}

Value softmax(Value x, int64_t axis) { return add_softmax(x, axis, Softmax::Result::probability); }
Value log_softmax(Value x, int64_t axis) { return add_softmax(x, axis, Softmax::Result::logarithm); }

} // namespace ingot::translator
