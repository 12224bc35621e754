// Attention and recurrent layers.
#include "ingot/kernels/dense/attention.hpp"
#include "ingot/kernels/dense/recurrent.hpp"

#include "peak.hpp"

using namespace ingot;

namespace {

struct Sigmoid {
  INGOT_INLINE simd::Vec operator()(simd::Vec x) const { return simd::sigmoid(x); }
};
struct Tanh {
  INGOT_INLINE simd::Vec operator()(simd::Vec x) const { return simd::tanh(x); }
};

/// The heads lie side by side, as a merged projection leaves them.
template <Index Heads, Index Queries, Index Keys, Index Depth> void attend(benchmark::State& state) {
  constexpr Index width = Heads * Depth;
  const auto in = bench::random_floats(Keys * 3 * width);
  auto out = bench::random_floats(Queries * width);
  auto scratch = bench::random_floats(attention_scratch(Queries, Keys, Depth, Depth));
  const FixedDims<Heads, Queries, Depth> queries;
  const FixedDims<Heads, Keys, Depth> keys;
  const FixedDims<Depth, 3 * width, 1> strides;
  for (auto _ : state) {
    attention<ZeroFor::none, 1>(Serial{}, 0.2F, scratch.data(), view(out.data(), queries, FixedDims<Depth, width, 1>{}),
                                view(in.data(), queries, strides), view(in.data() + width, keys, strides),
                                view(in.data() + 2 * width, keys, strides));
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(2 * Queries * Keys * width));
}

template <Index Gates, Index Steps, Index Batch, Index Hidden> void recur(benchmark::State& state) {
  constexpr Index panels = detail::ceil_div(Gates * Hidden, panel_width);
  const auto projected = bench::random_floats(Steps * Batch * Gates * Hidden);
  const auto stored = bench::random_floats(panels * Hidden * panel_width);
  const auto first = bench::random_floats(Batch * Hidden);
  auto outputs = bench::random_floats(Steps * Batch * Hidden);
  auto last = bench::random_floats(2 * Batch * Hidden);
  auto scratch = bench::random_floats((Gates + 1) * Batch * Hidden);
  const auto weights = packed(view<panels, Hidden, panel_width>(stored.data()));
  const auto layer = recurrence(Direction::forward, view<Steps, Batch, Gates * Hidden>(projected.data()),
                                view<Steps, Batch, Hidden>(outputs.data()), first.data(), last.data(), scratch.data());
  for (auto _ : state) {
    if constexpr (Gates == 4) {
      benchmark::DoNotOptimize(
          lstm<Sigmoid, Tanh, Tanh>(Serial{}, layer, weights, first.data(), &last[Batch * Hidden]));
    } else {
      benchmark::DoNotOptimize(gru_reset_after<Sigmoid, Tanh>(Serial{}, layer, weights, NoBias{}));
    }
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(Steps * Batch * Gates * Hidden * Hidden));
}

} // namespace

BENCHMARK(attend<12, 128, 128, 32>);
BENCHMARK(attend<12, 16, 16, 32>);
BENCHMARK(attend<6, 577, 577, 64>);
BENCHMARK(attend<8, 128, 1500, 64>);
BENCHMARK(attend<8, 300, 300, 8>);
BENCHMARK(attend<12, 1, 256, 64>);
BENCHMARK(attend<3, 49, 49, 32>);
BENCHMARK(recur<4, 1, 1, 32>);
BENCHMARK(recur<4, 32, 1, 48>);
BENCHMARK(recur<4, 16, 32, 16>);
BENCHMARK(recur<4, 32, 1, 256>);
BENCHMARK(recur<4, 100, 1, 128>);
BENCHMARK(recur<4, 100, 2, 128>);
BENCHMARK(recur<4, 100, 3, 128>);
BENCHMARK(recur<4, 100, 4, 128>);
BENCHMARK(recur<4, 100, 8, 128>);
BENCHMARK(recur<4, 100, 13, 128>);
BENCHMARK(recur<3, 33, 1, 4>);
BENCHMARK(recur<3, 1, 33, 8>);
