// Determinants, by elimination with partial pivoting.
#ifndef INGOT_KERNELS_DENSE_DETERMINANT_HPP
#define INGOT_KERNELS_DENSE_DETERMINANT_HPP

#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {

/// From dense [count, n, n] floats or doubles into [count]. `scratch` holds one matrix.
template <class In, class Out> INGOT_NOINLINE void determinant(In in, Out out, void* scratch) {
  using T = typename Out::Element;
  const auto n = extent<1>(in);
  T* matrix = static_cast<T*>(scratch);
  for (Index m = 0; m < extent<0>(in); ++m) {
    detail::copy_run(matrix, in.data + m * n * n, n * n);
    T product = 1;
    for (Index k = 0; k < n; ++k) {
      T* row = matrix + k * n;
      T* best = row;
      for (Index i = k + 1; i < n; ++i) {
        if (!(scalar::abs(matrix[i * n + k]) <= scalar::abs(best[k]))) best = matrix + i * n;
      }
      for (Index j = k; j < n; ++j) {
        const T displaced = row[j];
        row[j] = best[j];
        best[j] = displaced;
      }
      product *= best == row ? row[k] : -row[k];
      for (Index i = k + 1; i < n && row[k] != 0; ++i) {
        T* below = matrix + i * n + k;
        const T factor = *below / row[k];
        detail::for_each_pack<T>(n - k, [&](Index j, auto pack) INGOT_INLINE_LAMBDA {
          pack.store(below + j, pack.load(below + j) - pack.load(row + k + j) * factor);
        });
      }
    }
    out.data[m] = product;
  }
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
