#include "weights/migration/probes.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace ingot::translator {
namespace {

/// All of about one size, so that each can be told from the rounding errors of the others. Variances and scales stay
/// positive, and masks keep their infinities.
Tensor random_reals(const Tensor& model, std::mt19937_64& generator) {
  double largest = 0;
  bool has_signs = false;
  for (int64_t i = 0; i < model.count(); ++i) {
    const double value = model.real(i);
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    has_signs |= value < 0;
  }
  if (largest < 0x1p-40) largest = 1;
  std::uniform_real_distribution<double> magnitudes(largest / 2, largest);
  Tensor result(model.dtype(), model.sizes());
  for (int64_t i = 0; i < model.count(); ++i) {
    const double sign = has_signs && generator() % 2 == 0 ? -1 : 1;
    result.set_real(i, std::isfinite(model.real(i)) ? sign * magnitudes(generator) : model.real(i));
  }
  return result;
}

/// With the same least and greatest value, which decide how quantised weights are packed and keep indices valid.
Tensor random_integers(const Tensor& model, std::mt19937_64& generator) {
  const Ints values = model.integers();
  auto [least, greatest] = std::ranges::minmax(values);
  if (least == greatest && model.count() > 1) {
    // Such as an untrained bias. Every integer type has 0 and 1.
    least = std::min<int64_t>(least, 0);
    greatest = std::max<int64_t>(greatest, 1);
  }
  std::uniform_int_distribution<int64_t> integers(least, greatest);
  Tensor result(model.dtype(), model.sizes());
  for (int64_t i = 0; i < model.count(); ++i) result.set_integer(i, integers(generator));
  const auto place = static_cast<int64_t>(generator() % values.size());
  result.set_integer(place, least);
  result.set_integer((place + 1) % model.count(), greatest);
  return result;
}

/// int64 is for shapes and indices.
bool may_be_trained(DType dtype) { return is_float(dtype) || (is_integer(dtype) && dtype != DType::i64); }

/// Equal integers are most often zero points, which may be part of the code, so they wait with the smallest tensors.
int64_t priority_of(const Tensor& values) {
  return is_integer(values.dtype()) && values.is_uniform() ? std::min<int64_t>(values.count(), 2) : values.count();
}

/// Takes all the candidates, or else what it can of each half.
void take_most(std::span<const size_t> candidates, std::vector<size_t>& chosen,
               const std::function<bool(const std::vector<size_t>&)>& keeps_code) {
  chosen.insert(chosen.end(), candidates.begin(), candidates.end());
  if (candidates.empty() || keeps_code(chosen)) return;
  chosen.resize(chosen.size() - candidates.size());
  if (candidates.size() == 1) return;
  take_most(candidates.first(candidates.size() / 2), chosen, keeps_code);
  take_most(candidates.subspan(candidates.size() / 2), chosen, keeps_code);
}

} // namespace

std::vector<ModelTensor> probe_tensors(std::vector<ModelTensor> tensors, const std::vector<size_t>& chosen,
                                       uint64_t seed) {
  for (const size_t position : chosen) {
    std::mt19937_64 generator(seed * tensors.size() + position);
    Tensor& values = tensors[position].values;
    values = is_float(values.dtype()) ? random_reals(values, generator) : random_integers(values, generator);
  }
  return tensors;
}

std::vector<size_t> choose_probed(const std::vector<ModelTensor>& tensors, int64_t least_count,
                                  const std::function<bool(const std::vector<size_t>&)>& keeps_code) {
  std::vector<size_t> candidates;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (may_be_trained(tensors[i].values.dtype()) && priority_of(tensors[i].values) >= least_count)
      candidates.push_back(i);
  }
  // The small ones are the likeliest to be refused, and halving finds them soonest side by side.
  std::ranges::stable_sort(candidates, std::greater(), [&](size_t i) { return priority_of(tensors[i].values); });
  std::vector<size_t> chosen;
  take_most(candidates, chosen, keeps_code);
  return chosen;
}

} // namespace ingot::translator
