// Winograd's transforms along one axis: from inputs to samples of a polynomial, and from their products to outputs.
#ifndef INGOT_KERNELS_DENSE_WINOGRAD_TRANSFORM_HPP
#define INGOT_KERNELS_DENSE_WINOGRAD_TRANSFORM_HPP

#include "ingot/kernels/dense/winograd_layout.hpp"
#include "ingot/simd/vec.hpp"

namespace ingot {
inline namespace INGOT_ABI {
namespace detail {

template <int N, class Element> INGOT_INLINE Array<simd::Vec, N> vectors_of(Element element) {
  Array<simd::Vec, N> vectors;
  INGOT_UNROLL
  for (int i = 0; i < N; ++i) vectors[i] = element(i);
  return vectors;
}

template <int Samples> struct WinogradAxis {
  static_assert(Samples == 1 || Samples == 4 || Samples == 6 || Samples == 8, "outputs + taps - 1 is 1, 4, 6 or 8");
  static constexpr int pairs = (Samples - 1) / 2;
  using Vectors = Array<simd::Vec, Samples>;

  INGOT_INLINE static Vectors samples(const Vectors& x) {
    Vectors result = x;
    if constexpr (Samples > 1) {
      result[0] = vanishing<-1>(x, 0);
      result[Samples - 1] = vanishing<-1>(x, 1);
      sample_pairs(x, result, IndicesBelow<pairs>{});
    }
    return result;
  }

  template <int Outputs> INGOT_INLINE static Array<simd::Vec, Outputs> outputs(const Vectors& products) {
    if constexpr (Samples == 1) {
      return products;
    } else {
      return combine(products, IndicesBelow<Outputs>{});
    }
  }

  /// The taps whose transform `weights` is. They are the coefficients of a polynomial, and each weight is its value at
  /// a point, over that point's Lagrange denominator.
  template <int Taps> INGOT_INLINE static Array<simd::Vec, Taps> taps(const Vectors& weights) {
    if constexpr (Samples == 1) {
      return weights;
    } else {
      constexpr auto basis = lagrange_numerators();
      return vectors_of<Taps>([&](int tap) INGOT_INLINE_LAMBDA {
        simd::Vec sum = weights[0] * basis[0][tap];
        INGOT_UNROLL
        for (int point = 1; point < Samples - 1; ++point) sum = simd::fma(weights[point], basis[point][tap], sum);
        return sum;
      });
    }
  }

private:
  static constexpr auto powers = [] {
    Array<Array<float, Samples>, pairs> table{};
    for (int pair = 0; pair < pairs; ++pair) {
      for (int n = 0; n < Samples; ++n)
        table[pair][n] = n == 0 ? 1 : table[pair][n - 1] * winograd_point(Samples, pair);
    }
    return table;
  }();

  /// Some processors add beside their multiply-add units.
  INGOT_INLINE static simd::Vec add_scaled(simd::Vec x, float factor, simd::Vec sum) {
    return factor == 1 ? sum + x : factor == -1 ? sum - x : simd::fma(x, factor, sum);
  }

  /// The polynomial in z^2 that is zero at all pairs of points but one.
  static constexpr Array<float, pairs + 1> vanishing_polynomial(int spared) {
    Array<float, pairs + 1> product{{1}};
    for (int pair = 0; pair < pairs; ++pair) {
      for (int n = pairs; pair != spared && n >= 0; --n) {
        product[n] = (n > 0 ? product[n - 1] : 0) - product[n] * powers[pair][2];
      }
    }
    return product;
  }

  /// For each finite point, the polynomial in z that is zero at all the others.
  static constexpr Array<Array<float, Samples>, Samples - 1> lagrange_numerators() {
    Array<Array<float, Samples>, Samples - 1> basis{};
    for (int n = 0; n <= pairs; ++n) basis[0][2 * n] = vanishing_polynomial(-1)[n];
    for (int point = 1; point < Samples - 1; ++point) {
      const int pair = (point - 1) / 2;
      for (int n = 0; n < pairs; ++n) {
        basis[point][2 * n + 2] = vanishing_polynomial(pair)[n];
        basis[point][2 * n + 1] = vanishing_polynomial(pair)[n] * (point % 2 == 1 ? powers[pair][1] : -powers[pair][1]);
      }
    }
    return basis;
  }

  /// Weighs every second input from `first` on by a vanishing polynomial.
  template <int Spared> INGOT_INLINE static simd::Vec vanishing(const Vectors& x, int first) {
    constexpr int degree = Spared < 0 ? pairs : pairs - 1;
    constexpr auto coefficients = vanishing_polynomial(Spared);
    simd::Vec sum = x[first + 2 * degree];
    INGOT_UNROLL
    for (int n = 0; n < degree; ++n) sum = add_scaled(x[first + 2 * n], coefficients[n], sum);
    return sum;
  }

  template <int... Output>
  INGOT_INLINE static Array<simd::Vec, sizeof...(Output)> combine(const Vectors& products, Indices<Output...>) {
    return {{output<Output, sizeof...(Output)>(products)...}};
  }

  /// Weighs each product by a power of its point. Zero counts only in the first output, and infinity in the last.
  template <int Output, int Outputs> INGOT_INLINE static simd::Vec output(const Vectors& products) {
    simd::Vec sum = products[Output == 0 ? 0 : Samples - 1];
    INGOT_UNROLL
    for (int pair = 0; pair < pairs; ++pair) {
      const simd::Vec plus = products[2 * pair + 1];
      const simd::Vec minus = products[2 * pair + 2];
      const simd::Vec both = Output % 2 == 0 ? plus + minus : plus - minus;
      const bool starts = pair == 0 && Output != 0 && Output != Outputs - 1;
      sum = starts ? both * powers[pair][Output] : add_scaled(both, powers[pair][Output], sum);
    }
    return sum;
  }

  template <int... Pair> INGOT_INLINE static void sample_pairs(const Vectors& x, Vectors& result, Indices<Pair...>) {
    const simd::Vec even[] = {vanishing<Pair>(x, 2)...};
    const simd::Vec odd[] = {vanishing<Pair>(x, 1)...};
    ((result[2 * Pair + 1] = add_scaled(odd[Pair], powers[Pair][1], even[Pair])), ...);
    ((result[2 * Pair + 2] = add_scaled(odd[Pair], -powers[Pair][1], even[Pair])), ...);
  }
};

} // namespace detail
} // namespace INGOT_ABI
} // namespace ingot

#endif
