// int8 layers on square images with "same" padding. "peak%" compares with float32, so these may pass 100.
// The microcontroller kernels run their portable inner loops here.
#include "ingot/kernels/integer/conv.hpp"

#include "ingot/kernels/integer/micro_conv.hpp"
#include "ingot/kernels/integer/winograd.hpp"
#include "peak.hpp"

using namespace ingot;

namespace {

constexpr int32_t input_zero = -3;
constexpr OutputQuantization output_quantization{-5};

/// Spread about the zero point as a calibrated layer's inputs are. Speed without VNNI depends on that.
bench::Aligned<int8_t> activations(Index count) {
  std::mt19937 generator(1);
  std::normal_distribution<float> normal(input_zero, 20);
  bench::Aligned<int8_t> values(count);
  for (int8_t& value : values) value = int8_t(std::clamp(normal(generator), -128.0F, 127.0F));
  return values;
}

template <Index Side, Index Inputs, Index Outputs, Index Taps, Index Stride> struct Layer {
  static constexpr Index output_side = detail::ceil_div(Side, Stride);
  static constexpr Index padded_side = Side + Taps - 1;
  static constexpr Index depth = Taps * Taps * Inputs;
  static constexpr Index padded_outputs = detail::round_up(Outputs, panel_width);
  static constexpr Index table_size = Outputs + panel_width;
  static constexpr Window<FixedDims<Taps, Taps>, FixedDims<Stride, Stride>, FixedDims<1, 1>,
                          FixedDims<Taps / 2, Taps / 2>>
      window{};

  bench::Aligned<int8_t> input = activations(Side * Side * Inputs);
  bench::Aligned<int8_t> output = bench::random_integers<int8_t>(output_side * output_side * Outputs);
  bench::Aligned<int8_t> scratch = bench::random_integers<int8_t>(std::max(
      detail::OutlierRoom(padded_side * padded_side * Inputs).bytes, detail::micro_scratch_bytes(depth, Outputs)));
  bench::Aligned<int32_t> integers = bench::random_integers<int32_t>(table_size);
  bench::Aligned<int32_t> multipliers = bench::Aligned<int32_t>(Outputs, 1 << 20);
  bench::Floats scales = bench::Floats(table_size, 0x1p-12F);
  bench::Floats biases = bench::random_floats(table_size);

  auto in() const { return view<1, Side, Side, Inputs>(input.data()); }
  auto out() { return view<1, output_side, output_side, Outputs>(output.data()); }
  ChannelTables tables() const { return {integers.data(), scales.data(), biases.data()}; }
};

template <Index Side, Index Inputs, Index Outputs, Index Taps, Index Stride> void direct(benchmark::State& state) {
  Layer<Side, Inputs, Outputs, Taps, Stride> layer;
  const auto weights = bench::random_integers<int8_t>(layer.padded_outputs * Taps * detail::round_up(Taps * Inputs, 4));
  const PanelFilters filters{weights.data(), layer.tables()};
  for (auto _ : state) {
    integer_conv(Serial{}, layer.in(), input_zero, filters, layer.window, layer.out(), output_quantization,
                 layer.scratch.data());
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(layer.output.size() * layer.depth));
}

#if defined(INGOT_SIMD_HAS_HALVES)
/// Also where it does not pay. IntegerWinogradCosts must put the limit where this and direct() cross.
template <Index Side, Index Inputs, Index Outputs> void winograd(benchmark::State& state) {
  Layer<Side, Inputs, Outputs, 3, 1> layer;
  const auto weights = bench::random_integers<int8_t>(layer.padded_outputs * layer.depth);
  const detail::IntegerWinogradPlan plan(1, Side, Side, Inputs, Outputs);
  layer.scratch.resize(plan.slots * plan.slot_bytes() + (Side + 5) * (Side + 5) * Inputs + detail::image_slack);
  const auto input = detail::QuantizedInput(layer.input.data(), input_zero).with_other_sign();
  const auto output = detail::integer_output(layer.out(), layer.tables(), input.zero, output_quantization);
  for (auto _ : state) {
    detail::convolve_winograd(Serial{}, detail::plane_geometry_of(layer.in(), layer.window, layer.out()), input, plan,
                              weights.data(), detail::TileSink::of(output), layer.scratch.data());
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(layer.output.size() * layer.depth));
  state.counters["chosen"] = plan.pays(detail::integer_winograd_costs);
}

BENCHMARK(winograd<32, 8, 16>);
BENCHMARK(winograd<32, 16, 16>);
BENCHMARK(winograd<8, 64, 64>);
BENCHMARK(winograd<56, 64, 64>);
BENCHMARK(winograd<14, 256, 256>);
BENCHMARK(winograd<7, 512, 512>);
#endif

template <Index Side, Index Channels, Index Taps, Index Stride> void depthwise(benchmark::State& state) {
  Layer<Side, Channels, Channels, Taps, Stride> layer;
  const auto weights = bench::random_integers<int16_t>(Taps * Taps * layer.padded_outputs);
  const DepthwiseFilters filters{weights.data(), layer.tables()};
  for (auto _ : state) {
    integer_conv(Serial{}, layer.in(), input_zero, filters, layer.window, layer.out(), output_quantization,
                 layer.scratch.data());
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(layer.output.size() * Taps * Taps));
}

template <Index Depth, Index Columns> void one_row(benchmark::State& state) {
  Layer<1, Depth, Columns, 1, 1> layer;
  const auto weights = bench::random_integers<int8_t>(layer.padded_outputs * detail::round_up(Depth, 4));
  const PanelFilters filters{weights.data(), layer.tables()};
  for (auto _ : state) {
    integer_matmul(Serial{}, view<1, Depth>(layer.in().data), input_zero, filters, view<1, Columns>(layer.out().data),
                   output_quantization, layer.scratch.data());
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(Depth * Columns));
}

template <Index Side, Index Inputs, Index Outputs, Index Taps, Index Stride>
void micro_direct(benchmark::State& state) {
  Layer<Side, Inputs, Outputs, Taps, Stride> layer;
  const auto weights = bench::random_integers<int8_t>(Outputs * layer.depth + detail::micro_grain);
  const MicroFilters filters{weights.data(), layer.integers.data(), layer.multipliers.data(), 1};
  for (auto _ : state) {
    micro_conv(layer.in(), input_zero, filters, layer.window, layer.out(), output_quantization, layer.scratch.data());
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(layer.output.size() * layer.depth));
}

template <Index Side, Index Channels, Index Taps, Index Stride> void micro_channelwise(benchmark::State& state) {
  Layer<Side, Channels, Channels, Taps, Stride> layer;
  const auto weights = bench::random_integers<int8_t>(Taps * Taps * Channels);
  const MicroDepthwiseFilters filters{weights.data(), layer.integers.data(), layer.multipliers.data()};
  for (auto _ : state) {
    micro_depthwise(layer.in(), input_zero, filters, layer.window, layer.out(), output_quantization);
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(layer.output.size() * Taps * Taps));
}

template <Index Depth, Index Columns> void micro_one_row(benchmark::State& state) {
  Layer<1, Depth, Columns, 1, 1> layer;
  const auto weights = bench::random_integers<int8_t>(Columns * Depth + detail::micro_grain);
  const MicroFilters filters{weights.data(), layer.integers.data(), layer.multipliers.data(), 1};
  for (auto _ : state) {
    micro_matvec(layer.in(), filters, layer.out(), output_quantization);
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(Depth * Columns));
}

} // namespace

BENCHMARK(direct<224, 3, 32, 3, 2>);
BENCHMARK(direct<32, 8, 16, 3, 1>);
BENCHMARK(direct<32, 16, 16, 3, 1>);
BENCHMARK(direct<8, 64, 64, 3, 1>);
BENCHMARK(direct<56, 64, 64, 3, 1>);
BENCHMARK(direct<14, 256, 256, 3, 1>);
BENCHMARK(direct<7, 512, 512, 3, 1>);
BENCHMARK(direct<112, 16, 32, 1, 1>);
BENCHMARK(direct<56, 24, 144, 1, 1>);
BENCHMARK(direct<56, 144, 24, 1, 1>);
BENCHMARK(direct<14, 256, 1024, 1, 1>);
BENCHMARK(depthwise<112, 32, 3, 1>);
BENCHMARK(depthwise<14, 384, 3, 1>);
BENCHMARK(depthwise<7, 1152, 5, 1>);
BENCHMARK(one_row<640, 128>);
BENCHMARK(one_row<1280, 1000>);
BENCHMARK(micro_direct<96, 3, 8, 3, 2>);
BENCHMARK(micro_direct<32, 16, 16, 3, 1>);
BENCHMARK(micro_direct<12, 64, 64, 1, 1>);
BENCHMARK(micro_channelwise<48, 8, 3, 1>);
BENCHMARK(micro_channelwise<12, 64, 3, 1>);
BENCHMARK(micro_one_row<640, 128>);
