// Class probabilities from those of the pairs of classes, as support vector classifiers need them.
#ifndef INGOT_KERNELS_ML_PAIRWISE_PROBABILITIES_HPP
#define INGOT_KERNELS_ML_PAIRWISE_PROBABILITIES_HPP

#include <math.h>

#include "ingot/core/view.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

/// The matrix Q for which p'Qp is twice the squared disagreement between p and the pairs.
inline void disagreement_matrix(float* q, const float* pairs, Index classes) {
  for (Index i = 0; i < classes; ++i) q[i * classes + i] = 0;
  for (Index i = 0; i < classes; ++i) {
    for (Index j = i + 1; j < classes; ++j) {
      const float wins = *pairs++;
      const float loses = 1 - wins;
      q[i * classes + i] += loses * loses;
      q[j * classes + j] += wins * wins;
      q[i * classes + j] = q[j * classes + i] = -wins * loses;
    }
  }
}

inline float dot(const float* a, const float* b, Index count) {
  float sum = 0;
  for (Index i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

/// Minimises p'Qp over the distributions p, one coordinate at a time. It stops as early as LIBSVM does, since the
/// probabilities that users compare with come from there.
inline void least_disagreement(float* p, const float* q, float* qp, Index classes) {
  constexpr int most_sweeps = 100;
  const float tolerance = 0.005F / float(classes);
  const auto objective = [&] {
    for (Index i = 0; i < classes; ++i) qp[i] = dot(q + i * classes, p, classes);
    return dot(p, qp, classes);
  };

  for (Index i = 0; i < classes; ++i) p[i] = 1 / float(classes);
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    float value = objective();
    bool settled = true;
    for (Index i = 0; i < classes; ++i) settled = settled && !(::fabsf(qp[i] - value) >= tolerance);
    if (settled) return;

    for (Index i = 0; i < classes; ++i) {
      const float* row = q + i * classes;
      const float step = (value - qp[i]) / row[i];
      const float shrink = 1 / (1 + step);
      p[i] += step;
      for (Index j = 0; j < classes; ++j) {
        p[j] *= shrink;
        qp[j] = (qp[j] + step * row[j]) * shrink;
      }
      value = dot(p, qp, classes);
    }
  }
}

} // namespace detail

/// The second method of Wu, Lin and Weng. A row of `pairs` holds, for (0, 1), (0, 2), ..., (1, 2), ..., the probability
/// that the first class beats the second. `out` is [rows, classes], and `scratch` has room for classes * (classes + 1)
/// floats.
template <class Pairs, class Out> void pairwise_probabilities(Pairs pairs, Out out, void* scratch) {
  const Index classes = extent<1>(out);
  auto* q = static_cast<float*>(scratch);
  for (Index row = 0; row < extent<0>(out); ++row) {
    detail::disagreement_matrix(q, pairs.data + row * extent<1>(pairs), classes);
    detail::least_disagreement(out.data + row * classes, q, q + classes * classes, classes);
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
