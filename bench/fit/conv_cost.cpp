// Fits the numbers of ConvCosts: it times the kernels, and moves the numbers until the translator's own estimates agree
// with the times. The estimates are for no one processor, so compare several before adopting a value.
#include "target/conv_cost.hpp"

#include <cmath>
#include <utility>
#include <vector>

#include "fit/stopwatch.hpp"
#include "ingot/kernels/conv.hpp"
#include "ingot/kernels/dense/depthwise.hpp"
#include "ingot/kernels/dense/winograd.hpp"
#include "ingot/kernels/indexing/copy.hpp"
#include "ingot/kernels/indexing/pad.hpp"
#include "ingot/kernels/reduce.hpp"

using namespace ingot;
using translator::ConvCosts;

namespace {

constexpr std::pair<const char*, double ConvCosts::*> numbers[] = {
    {"load", &ConvCosts::load},
    {"narrow_load", &ConvCosts::narrow_load},
    {"store", &ConvCosts::store},
    {"region", &ConvCosts::region},
    {"region_step", &ConvCosts::region_step},
    {"streamed_floats_per_cycle", &ConvCosts::streamed_floats_per_cycle},
    {"unhidden_share", &ConvCosts::unhidden_share},
    {"padding_call", &ConvCosts::padding_call},
    {"padding_row", &ConvCosts::padding_row},
    {"padded_floats_per_cycle", &ConvCosts::padded_floats_per_cycle},
    {"crop", &ConvCosts::crop},
    {"copy", &ConvCosts::copy},
    {"winograd_call", &ConvCosts::winograd_call},
    {"transform", &ConvCosts::transform},
    {"block_end_rows", &ConvCosts::block_end_rows},
    {"depthwise_tap", &ConvCosts::depthwise_tap},
    {"pixel_sum", &ConvCosts::pixel_sum},
};
static_assert(std::size(numbers) * sizeof(double) == sizeof(ConvCosts), "a number is missing from the list");

struct Sample {
  double seconds;
  std::function<double(const ConvCosts&)> estimate;
};

/// A square image and window, with unit strides and "same" padding.
template <Index Side, Index Inputs, Index Outputs, Index Taps> struct Layer {
  static constexpr Index panels = detail::ceil_div(Outputs, panel_width);
  static constexpr Index depth = Taps * Taps * Inputs;
  template <Index Left>
  static constexpr Window<FixedDims<Taps, Taps>, FixedDims<1, 1>, FixedDims<1, 1>, FixedDims<Taps / 2, Left>> window{};

  const bench::Stopwatch& watch;
  bench::Floats input = bench::random_floats(Side * Side * Inputs);
  bench::Floats output = bench::Floats(Side * Side * Outputs);
  bench::Floats biases = bench::random_floats(Outputs);

  static translator::PlaneConv sizes() {
    const translator::WindowAxis axis{.taps = Taps, .pad = Taps / 2, .outputs = Side};
    return {{{axis, axis}}, 1, Side, Side, Inputs, Outputs};
  }
  auto in() const { return view<1, Side, Side, Inputs>(input.data()); }
  auto out() { return view<1, Side, Side, Outputs>(output.data()); }

  template <Index Left> void convolve(auto image, const bench::Floats& weights) {
    conv(Serial{}, image, view<1, panels, depth, panel_width>(weights.data()), view<Outputs>(biases.data()),
         window<Left>, out(), epilogue<bench::Relu>());
  }

  Sample direct() {
    const auto weights = bench::random_floats(panels * depth * panel_width);
    return {watch.seconds([&] { convolve<Taps / 2>(in(), weights); }),
            [conv = sizes()](const ConvCosts& costs) { return direct_cycles(conv, {}, costs); }};
  }

  Sample padded() {
    constexpr Index width = Side + Taps - 1;
    const auto weights = bench::random_floats(panels * depth * panel_width);
    bench::Floats wide(Side * width * Inputs);
    const auto run = [&] {
      pad<Padding::constant>(view<Side, Side * Inputs>(std::as_const(input).data()),
                             view<Side, width * Inputs>(wide.data()), FixedDims<0, Taps / 2 * Inputs>{});
      convolve<0>(view<1, Side, width, Inputs>(std::as_const(wide).data()), weights);
    };
    return {watch.seconds(run),
            [conv = sizes()](const ConvCosts& costs) { return direct_cycles(conv, {.pads_rows = true}, costs); }};
  }

  template <int Size, Index Block> Sample winograd() {
    constexpr Index positions = (Size + Taps - 1) * (Size + Taps - 1);
    const auto weights = bench::random_floats(positions * panels * Inputs * panel_width);
    bench::Floats scratch(winograd_scratch_size(positions, Block, Inputs, Outputs));
    const auto run = [&] {
      winograd_conv<Size, Size, Block, 1>(Serial{}, in(), view<positions, panels, Inputs, panel_width>(weights.data()),
                                          view<Outputs>(biases.data()), window<Taps / 2>, out(), scratch.data(),
                                          epilogue<bench::Relu>());
    };
    return {watch.seconds(run), [conv = sizes()](const ConvCosts& costs) {
              return winograd_cycles(conv, {Size, Size, Block}, costs);
            }};
  }

  Sample channel_sum() {
    const auto weights = bench::random_floats(depth);
    bench::Floats planes(input.size());
    const auto run = [&] {
      depthwise_conv(Serial{}, in(), view<Taps * Taps, Inputs>(weights.data()), NoBias{}, window<Taps / 2>,
                     view<1, Side, Side, Inputs>(planes.data()));
      reduce<Sum>(view<Side * Side, 1, 1>(output.data()), view<Side * Side, Inputs, 1>(planes.data()));
    };
    return {watch.seconds(run), [conv = sizes()](const ConvCosts& costs) { return channel_sum_cycles(conv, costs); }};
  }

  /// Cuts the last pixel off each row.
  Sample crop() {
    constexpr FixedDims<Side, (Side - 1) * Inputs> kept;
    const auto from = view(input.data(), kept, FixedDims<Side * Inputs, 1>{});
    return {watch.seconds([&] { copy(view(output.data(), kept), from); }),
            [](const ConvCosts& costs) { return costs.crop * Side * Side * Inputs / panel_width; }};
  }

  /// Sorts the pixels into the four images that a dilation of 2 keeps apart.
  Sample rearrange() {
    constexpr FixedDims<2, 2, Side / 2, Side / 2, Inputs> split;
    const auto from = view(input.data(), split, FixedDims<Side * Inputs, Inputs, 2 * Side * Inputs, 2 * Inputs, 1>{});
    return {watch.seconds([&] { copy(view(output.data(), split), from); }),
            [](const ConvCosts& costs) { return costs.copy * Side * Side * Inputs / panel_width; }};
  }
};

/// Small layers show the costs of calls and regions, and those with many weights the costs of memory.
std::vector<Sample> measure(const bench::Stopwatch& watch) {
  return {
      Layer<4, 4, 16, 3>{watch}.direct(),
      Layer<6, 8, 32, 5>{watch}.direct(),
      Layer<7, 64, 64, 3>{watch}.direct(),
      Layer<32, 16, 16, 3>{watch}.direct(),
      Layer<64, 1, 16, 3>{watch}.direct(),
      Layer<56, 3, 32, 3>{watch}.direct(),
      Layer<28, 64, 64, 3>{watch}.direct(),
      Layer<3, 512, 512, 3>{watch}.direct(),
      Layer<7, 256, 512, 3>{watch}.direct(),
      Layer<4, 4, 16, 3>{watch}.padded(),
      Layer<16, 1, 16, 3>{watch}.padded(),
      Layer<16, 32, 16, 3>{watch}.padded(),
      Layer<64, 1, 16, 3>{watch}.padded(),
      Layer<4, 16, 16, 3>{watch}.winograd<2, 4>(),
      Layer<32, 16, 16, 3>{watch}.winograd<4, 16>(),
      Layer<56, 64, 64, 3>{watch}.winograd<4, 4>(),
      Layer<56, 64, 64, 3>{watch}.winograd<4, 14>(),
      Layer<14, 256, 256, 3>{watch}.winograd<4, 16>(),
      Layer<7, 512, 512, 3>{watch}.winograd<2, 16>(),
      Layer<32, 16, 1, 3>{watch}.channel_sum(),
      Layer<32, 16, 1, 7>{watch}.channel_sum(),
      Layer<32, 64, 1, 3>{watch}.channel_sum(),
      Layer<56, 32, 32, 1>{watch}.crop(),
      Layer<56, 32, 32, 1>{watch}.rearrange(),
  };
}

/// The mean square of the logarithms of estimated over measured cycles.
double misfit(const std::vector<Sample>& samples, const ConvCosts& costs) {
  constexpr double flops_per_cycle = 2 * 16 * 2; // Of the core that the estimates are for.
  const double cycles_per_second = bench::peak_flops() / flops_per_cycle;
  double total = 0;
  for (const Sample& sample : samples) {
    total += std::pow(std::log(sample.estimate(costs) / (sample.seconds * cycles_per_second)), 2);
  }
  return total / double(samples.size());
}

/// Coordinate descent. A weak pull holds a number that the samples say little about near its current value.
ConvCosts fit(const std::vector<Sample>& samples) {
  constexpr double pull = 1e-4;
  const auto loss = [&](const ConvCosts& costs) {
    double distance = 0;
    for (const auto& [name, number] : numbers) distance += std::pow(std::log(costs.*number / ConvCosts{}.*number), 2);
    return misfit(samples, costs) + pull * distance;
  };
  ConvCosts best;
  double least = loss(best);
  for (double factor = 2; factor > 1.001;) {
    const double before = least;
    for (const auto& [name, number] : numbers) {
      for (const double step : {factor, 1 / factor}) {
        ConvCosts moved = best;
        moved.*number *= step;
        if (const double tried = loss(moved); tried < least) {
          best = moved;
          least = tried;
        }
      }
    }
    if (least == before) factor = std::sqrt(factor);
  }
  return best;
}

} // namespace

int main(int argc, char** argv) {
  const std::vector<Sample> samples = measure(bench::Stopwatch(argc, argv));
  const ConvCosts current;
  const ConvCosts fitted = fit(samples);

  std::printf("%-26s %9s %9s\n", "number", "current", "fitted");
  for (const auto& [name, number] : numbers) std::printf("%-26s %9.4g %9.4g\n", name, current.*number, fitted.*number);
  const auto error = [&](const ConvCosts& costs) { return 100 * std::expm1(std::sqrt(misfit(samples, costs))); };
  std::printf("\n%-26s %8.0f%% %8.0f%%\n", "typical error", error(current), error(fitted));
}
