// The layers of a quantised model that have no weights.
#include "ingot/kernels/integer/ops.hpp"

#include <cmath>

#include "ingot/kernels/integer/dynamic_range.hpp"
#include "peak.hpp"

using namespace ingot;

namespace {

enum class Pool { max, average };

/// Square images, without padding.
template <Pool Kind, Index Side, Index Channels, Index Taps, Index Stride> void pool(benchmark::State& state) {
  constexpr Index output_side = (Side - Taps) / Stride + 1;
  constexpr Window<FixedDims<Taps, Taps>, FixedDims<Stride, Stride>, FixedDims<1, 1>, FixedDims<0, 0>> window{};
  const auto input = bench::random_integers<int8_t>(Side * Side * Channels);
  auto output = bench::random_integers<int8_t>(output_side * output_side * Channels);
  const auto in = view<1, Side, Side, Channels>(input.data());
  const auto out = view<1, output_side, output_side, Channels>(output.data());
  for (auto _ : state) {
    if constexpr (Kind == Pool::max) {
      integer_max_pool(in, window, out);
    } else {
      integer_average_pool(in, Averaging{-3, 0.9F}, window, out, OutputQuantization{-5});
    }
    benchmark::ClobberMemory();
  }
  bench::report_bytes(state, std::ssize(input) + std::ssize(output));
}

template <Index Count> void add(benchmark::State& state) {
  static constexpr Addition addition({0.4F, -3}, {0.7F, 9}, {-5});
  const auto left = bench::random_integers<int8_t>(Count);
  const auto right = bench::random_integers<int8_t>(Count);
  auto out = bench::random_integers<int8_t>(Count);
  for (auto _ : state) {
    integer_add(view<1, Count>(left.data()), view<1, Count>(right.data()), view<1, Count>(out.data()), addition);
    benchmark::ClobberMemory();
  }
  bench::report_bytes(state, 3 * Count);
}

template <Index Count> void table(benchmark::State& state) {
  const auto entries = bench::random_integers<int8_t>(256);
  const auto in = bench::random_integers<int8_t>(Count);
  auto out = bench::random_integers<int8_t>(Count);
  for (auto _ : state) {
    look_up(view<1, Count>(in.data()), entries.data(), view<1, Count>(out.data()));
    benchmark::ClobberMemory();
  }
  bench::report_bytes(state, 2 * Count);
}

template <Index Rows, Index Columns> void softmax(benchmark::State& state) {
  constexpr float input_scale = 0.06F;
  float exponentials[256];
  for (int n = 0; n < 256; ++n) exponentials[n] = std::exp(float(-n) * input_scale);
  const auto in = bench::random_integers<int8_t>(Rows * Columns);
  auto out = bench::random_integers<int8_t>(Rows * Columns);
  for (auto _ : state) {
    integer_softmax(view<Rows, Columns>(in.data()), Exponentials{input_scale, exponentials}, 256,
                    view<Rows, Columns>(out.data()), OutputQuantization{-128});
    benchmark::ClobberMemory();
  }
  bench::report_bytes(state, 2 * Rows * Columns);
}

template <Index Count> void range(benchmark::State& state) {
  const auto values = bench::random_floats(Count);
  float scale = 0;
  uint8_t zero = 0;
  for (auto _ : state) {
    dynamic_range(values.data(), Count, &scale, &zero);
    benchmark::DoNotOptimize(scale);
    benchmark::DoNotOptimize(zero);
  }
  bench::report_bytes(state, Count * Index{sizeof(float)});
}

} // namespace

BENCHMARK(pool<Pool::max, 112, 64, 3, 2>);
BENCHMARK(pool<Pool::average, 7, 1280, 7, 1>);
BENCHMARK(add<75264>);
BENCHMARK(table<75264>);
BENCHMARK(softmax<1, 1000>);
BENCHMARK(softmax<1536, 128>);
BENCHMARK(range<49152>);
