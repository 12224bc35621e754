// The layers of a quantised model that have no weights.
#include "ingot/kernels/integer/ops.hpp"

#include <algorithm>
#include <cmath>

#include "ingot/kernels/integer/batch_matmul.hpp"
#include "ingot/kernels/integer/dynamic_range.hpp"
#include "ingot/kernels/integer/elementwise.hpp"
#include "ingot/kernels/integer/normalize.hpp"
#include "ingot/kernels/integer/resample.hpp"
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

/// The last step of squeeze-and-excite.
template <Index Pixels, Index Channels> void gate(benchmark::State& state) {
  static constexpr Multiplication multiplication(-3, -128, 0.004F, {-5});
  const auto in = bench::random_integers<int8_t>(Pixels * Channels);
  const auto gates = bench::random_integers<int8_t>(Channels);
  auto out = in;
  for (auto _ : state) {
    integer_multiply(view<Pixels, Channels>(in.data()), view<Channels>(gates.data()),
                     view<Pixels, Channels>(out.data()), multiplication);
    benchmark::ClobberMemory();
  }
  bench::report_bytes(state, 2 * Pixels * Channels);
}

template <Index Rows, Index Columns> void layer_norm(benchmark::State& state) {
  const auto in = bench::random_integers<int8_t>(Rows * Columns);
  const auto gains = bench::random_floats(Columns);
  auto out = in;
  for (auto _ : state) {
    integer_normalize<Norm::standard>(view<Rows, Columns>(in.data()), 3, 1e-3F, gains.data(), gains.data(),
                                      view<Rows, Columns>(out.data()), OutputQuantization{-5});
    benchmark::ClobberMemory();
  }
  bench::report_bytes(state, 2 * Rows * Columns);
}

/// Doubles both sides of an image.
template <Index Side, Index Channels> void upsample(benchmark::State& state) {
  std::vector<int32_t> indices(4 * Side);
  for (Index i = 0; i < 4 * Side; ++i) indices[i] = int32_t(std::min(i / 4 + i % 2, Side - 1));
  const std::vector<float> weights(4 * Side, 0.5F);
  const auto axis = taps(indices.data(), weights.data(), 2_c);
  const auto in = bench::random_integers<int8_t>(Side * Side * Channels);
  auto out = bench::random_integers<int8_t>(4 * Side * Side * Channels);
  for (auto _ : state) {
    integer_resample(Serial{}, view<1, Side, Side, Channels>(in.data()), axis, axis,
                     view<1, 2 * Side, 2 * Side, Channels>(out.data()), {0.9F, 3}, OutputQuantization{-5});
    benchmark::ClobberMemory();
  }
  bench::report_bytes(state, std::ssize(in) + std::ssize(out));
}

enum class Right { as_keys, as_values };

/// The two products of an attention with 12 heads.
template <Right Stored, Index Rows, Index Depth, Index Columns> void batch_matmul(benchmark::State& state) {
  constexpr Index heads = 12;
  using Strides = std::conditional_t<Stored == Right::as_keys, FixedDims<Depth * Columns, 1, Depth>,
                                     FixedDims<Depth * Columns, Columns, 1>>;
  const auto left = bench::random_integers<int8_t>(heads * Rows * Depth);
  const auto right = bench::random_integers<int8_t>(heads * Depth * Columns);
  auto out = bench::random_integers<int8_t>(heads * Rows * Columns);
  auto scratch = bench::random_integers<int8_t>(detail::batch_matmul_task_bytes(Depth, Columns));
  for (auto _ : state) {
    integer_batch_matmul(Serial{}, view<heads, Rows, Depth>(left.data()),
                         view(right.data(), FixedDims<heads, Depth, Columns>{}, Strides{}),
                         view<heads, Rows, Columns>(out.data()), BatchProduct{-3, 9, 0.001F, {-5}}, 1, scratch.data());
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(heads * Rows * Depth * Columns));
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
BENCHMARK(gate<784, 240>);
BENCHMARK(layer_norm<128, 384>);
BENCHMARK(upsample<28, 64>);
BENCHMARK(upsample<112, 2>);
BENCHMARK(batch_matmul<Right::as_keys, 128, 32, 128>);
BENCHMARK(batch_matmul<Right::as_values, 128, 128, 32>);
BENCHMARK(table<75264>);
BENCHMARK(softmax<1, 1000>);
BENCHMARK(softmax<1536, 128>);
BENCHMARK(range<49152>);
