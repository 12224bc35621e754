// What one core of this machine can do at best, and counters that put a benchmark beside it.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <random>
#include <vector>

#include <benchmark/benchmark.h>

#include "ingot/simd/vec.hpp"

namespace ingot::bench {

/// Times independent chains of multiply-adds, enough of them to fill every pipeline.
inline double measure_peak_flops() {
  constexpr int chains = 12;
  constexpr int steps = 200'000;
  constexpr int attempts = 50;
  double best = 0;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    float factor = 0.999F;
    benchmark::DoNotOptimize(factor);
    simd::Vec sums[chains];
    INGOT_UNROLL
    for (int i = 0; i < chains; ++i) sums[i] = factor * float(i);

    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < steps; ++step) {
      INGOT_UNROLL
      for (simd::Vec& sum : sums) sum = simd::fma(sum, factor, factor);
    }
    simd::Vec total = simd::zero();
    INGOT_UNROLL
    for (const simd::Vec sum : sums) total += sum;
    benchmark::DoNotOptimize(total);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2.0 * simd::lanes * chains * steps / elapsed.count());
  }
  return best;
}

/// Floating-point operations per second in float32, a multiply-add counting as two.
inline double peak_flops() {
  static const double peak = measure_peak_flops();
  return peak;
}

/// Call after the timed loop, with the work of one iteration. "peak%" prints with a "/s" that means nothing.
inline void report_multiply_adds(benchmark::State& state, double multiply_adds) {
  constexpr auto rate = benchmark::Counter::kIsIterationInvariantRate;
  state.counters["FLOP"] = benchmark::Counter(2 * multiply_adds, rate);
  state.counters["peak%"] = benchmark::Counter(100 * 2 * multiply_adds / peak_flops(), rate);
}

/// The same for kernels that memory limits, with the bytes that one iteration reads and writes.
inline void report_bytes(benchmark::State& state, std::int64_t bytes) {
  state.SetBytesProcessed(state.iterations() * bytes);
}

/// Aligned as a workspace is, since vectors that straddle cache lines cost double.
template <class T> struct LineAllocator {
  using value_type = T; // NOLINT(readability-identifier-naming)
  static T* allocate(std::size_t count) {
    return static_cast<T*>(operator new (count * sizeof(T), std::align_val_t{64}));
  }
  static void deallocate(T* memory, std::size_t /*count*/) { operator delete (memory, std::align_val_t{64}); }
  bool operator==(const LineAllocator&) const = default;
};

template <class T> using Aligned = std::vector<T, LineAllocator<T>>;
using Floats = Aligned<float>;

inline Floats random_floats(std::size_t count) {
  std::mt19937 generator(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  Floats values(count);
  for (float& value : values) value = uniform(generator);
  return values;
}

/// From the range of int8_t, which wraps round to that of uint8_t.
template <class T> Aligned<T> random_integers(std::size_t count) {
  std::mt19937 generator(1);
  std::uniform_int_distribution<int> uniform(-128, 127);
  Aligned<T> values(count);
  for (T& value : values) value = T(uniform(generator));
  return values;
}

} // namespace ingot::bench
