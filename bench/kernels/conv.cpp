// Square images and windows with "same" padding. Winograd is credited with the work of a direct convolution.
#include "ingot/kernels/conv.hpp"

#include "ingot/kernels/dense/depthwise.hpp"
#include "ingot/kernels/dense/winograd.hpp"
#include "ingot/kernels/pool.hpp"
#include "peak.hpp"

using namespace ingot;

namespace {

struct Relu {
  simd::Vec operator()(simd::Vec x) const { return simd::at_least(x, 0.0F); }
};

template <Index Side, Index Inputs, Index Outputs, Index Taps, Index Stride> struct Layer {
  static constexpr Index output_side = detail::ceil_div(Side, Stride);
  static constexpr Index panels = detail::ceil_div(Outputs, panel_width);
  static constexpr Index depth = Taps * Taps * Inputs;
  static constexpr Window<FixedDims<Taps, Taps>, FixedDims<Stride, Stride>, FixedDims<1, 1>,
                          FixedDims<Taps / 2, Taps / 2>>
      window{};

  bench::Floats input = bench::random_floats(Side * Side * Inputs);
  bench::Floats output = bench::random_floats(output_side * output_side * Outputs);
  bench::Floats biases = bench::random_floats(Outputs);

  auto in() const { return view<1, Side, Side, Inputs>(input.data()); }
  auto out() { return view<1, output_side, output_side, Outputs>(output.data()); }
  auto bias() const { return view<Outputs>(biases.data()); }
};

template <Index Side, Index Inputs, Index Outputs, Index Taps, Index Stride> void direct(benchmark::State& state) {
  Layer<Side, Inputs, Outputs, Taps, Stride> layer;
  const auto weights = bench::random_floats(layer.panels * layer.depth * panel_width);
  for (auto _ : state) {
    conv(Serial{}, layer.in(), view<1, layer.panels, layer.depth, panel_width>(weights.data()), layer.bias(),
         layer.window, layer.out(), epilogue<Relu>());
  }
  bench::report_multiply_adds(state, double(layer.output.size() * layer.depth));
}

template <Index Side, Index Channels, Index Taps, Index Stride> void depthwise(benchmark::State& state) {
  Layer<Side, Channels, Channels, Taps, Stride> layer;
  const auto weights = bench::random_floats(Taps * Taps * Channels);
  for (auto _ : state) {
    depthwise_conv(Serial{}, layer.in(), view<Taps * Taps, Channels>(weights.data()), layer.bias(), layer.window,
                   layer.out(), epilogue<Relu>());
  }
  bench::report_multiply_adds(state, double(layer.output.size() * Taps * Taps));
}

template <Index Side, Index Channels, int Size, Index Block> void winograd(benchmark::State& state) {
  Layer<Side, Channels, Channels, 3, 1> layer;
  constexpr Index positions = Index{Size + 2} * (Size + 2);
  const auto weights = bench::random_floats(positions * layer.panels * Channels * panel_width);
  auto scratch = bench::random_floats(winograd_scratch_size(positions, Block, Channels, Channels));
  for (auto _ : state) {
    winograd_conv<Size, Size, Block, 1>(Serial{}, layer.in(),
                                        view<positions, layer.panels, Channels, panel_width>(weights.data()),
                                        layer.bias(), layer.window, layer.out(), scratch.data(), epilogue<Relu>());
  }
  bench::report_multiply_adds(state, double(layer.output.size() * layer.depth));
}

template <Index Side, Index Channels, Index Taps, Index Stride> void largest(benchmark::State& state) {
  Layer<Side, Channels, Channels, Taps, Stride> layer;
  for (auto _ : state) max_pool(Serial{}, layer.in(), layer.window, layer.out());
  bench::report_bytes(state, std::int64_t((layer.input.size() + layer.output.size()) * sizeof(float)));
}

} // namespace

BENCHMARK(direct<224, 3, 64, 7, 2>);
BENCHMARK(direct<224, 3, 32, 3, 2>);
BENCHMARK(direct<224, 3, 16, 3, 2>);
BENCHMARK(direct<32, 16, 16, 3, 1>);
BENCHMARK(direct<56, 64, 128, 3, 2>);
BENCHMARK(direct<14, 256, 512, 3, 2>);
BENCHMARK(depthwise<112, 32, 3, 1>);
BENCHMARK(depthwise<112, 96, 3, 2>);
BENCHMARK(depthwise<56, 144, 3, 1>);
BENCHMARK(depthwise<14, 384, 3, 1>);
BENCHMARK(depthwise<14, 116, 3, 1>);
BENCHMARK(depthwise<7, 1152, 5, 1>);
BENCHMARK(winograd<32, 16, 4, 16>);
BENCHMARK(winograd<56, 64, 4, 14>);
BENCHMARK(winograd<56, 64, 4, 28>);
BENCHMARK(winograd<28, 128, 4, 49>);
BENCHMARK(winograd<14, 256, 4, 16>);
BENCHMARK(winograd<7, 512, 2, 16>);
BENCHMARK(largest<112, 64, 3, 2>);
