#include "ops/reduction/normalize.hpp"

#include <algorithm>
#include <cmath>

#include "ir/builder.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/reduction/reduction_axes.hpp"

namespace ingot::translator {

std::string Normalize::attributes() const {
  return text("{} {} epsilon={}{}", kind == Norm::standard ? "standard" : "rms", to_string(axes),
              static_cast<float>(epsilon), epilogue.attributes());
}

void Normalize::evaluate(Evaluation& evaluation) const {
  const Tensor& x = evaluation.inputs[0];
  const ReductionSlices slices(x.sizes(), axes);
  const auto length = static_cast<double>(slices.offsets.size());
  for (const int64_t start : slices.starts) {
    double sum = 0;
    for (const int64_t offset : slices.offsets) sum += x.real(start + offset);
    const double mean = kind == Norm::standard ? sum / length : 0;
    double squares = 0;
    for (const int64_t offset : slices.offsets) squares += std::pow(x.real(start + offset) - mean, 2);
    const double spread = std::sqrt(squares / length + epsilon);
    for (const int64_t offset : slices.offsets) {
      evaluation.outputs[0].set_real(start + offset, (x.real(start + offset) - mean) / spread);
    }
  }
  epilogue.apply(evaluation);
}

PrimitivePtr Normalize::permuted(const Ints& order) const {
  const auto result = std::make_shared<Normalize>(*this);
  result->axes = permuted_axes(axes, order);
  return result;
}

bool Normalize::accepts_operand(const Node& /*node*/, const Layout& layout) const { return suits_vectors(layout); }
bool Normalize::accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return suits_vectors(layout);
}
bool Normalize::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return suits_vectors(layout);
}

Value normalize(Value x, const Ints& axes, double epsilon, Norm kind) {
  Ints sorted = normalize_axes(axes, x.rank());
  std::sort(sorted.begin(), sorted.end());
  if (x.dtype() == DType::f32) return x.graph().add(Normalize(kind, sorted, epsilon), {x})[0];
  if (kind == Norm::standard) x = x - reduce(x, Fold::mean, sorted);
  return x / sqrt(reduce(x * x, Fold::mean, sorted) + epsilon);
}

} // namespace ingot::translator
