// Fits the numbers of MatmulTuning. Each is halved and doubled in turn, and matmul is timed on products for which that
// changes the plan. Run it again after adopting a value, until none moves.
#include "ingot/kernels/matmul.hpp"

#include <cmath>
#include <thread>

#include "fit/stopwatch.hpp"
#include "ingot/thread_pool.hpp"

using namespace ingot;

namespace {

using Current = detail::MatmulTuning;

/// `Rows` rows, of which the kernel is told `Extent`.
template <Index Rows, Index Depth, Index Columns, class Extent = Fixed<Rows>> struct MatrixProduct {
  template <class Tuning, class Threads> static double seconds(const bench::Stopwatch& watch, const Threads& threads) {
    constexpr Index panels = detail::ceil_div(Columns, panel_width);
    const auto a = bench::random_floats(Rows * Depth);
    const auto b = bench::random_floats(panels * Depth * panel_width);
    bench::Floats out(Rows * Columns);
    Extent rows{};
    if constexpr (!is_fixed<Extent>) rows = Extent{Rows};
    return watch.seconds([&] {
      detail::multiply<Tuning>(threads, view(a.data(), dims(rows, Fixed<Depth>{})),
                               packed(view<panels, Depth, panel_width>(b.data())), NoBias{},
                               view(out.data(), dims(rows, Fixed<Columns>{})), epilogue<bench::Relu>());
    });
  }
};

/// Prints the geometric mean of the products' times under the half and the double, relative to that under `Value`.
template <template <Index> class Varied, Index Value, class... Products, class Threads>
void fit(const char* name, const bench::Stopwatch& watch, const Threads& threads) {
  const auto mean_seconds = [&]<class Tuning>(Tuning) {
    return std::exp((std::log(Products::template seconds<Tuning>(watch, threads)) + ...) / sizeof...(Products));
  };
  const double current = mean_seconds(Current{});
  const double half = mean_seconds(Varied<detail::larger(Value / 2, 1)>{}) / current;
  const double twice = mean_seconds(Varied<2 * Value>{}) / current;

  constexpr double noise = 0.02;
  Index fitted = Value;
  if (std::min(half, twice) < 1 - noise) fitted = half < twice ? Value / 2 : 2 * Value;
  std::printf("%-20s %8td %8td %8.3f %8.3f\n", name, Value, fitted, half, twice);
}

// Defines fit_NUMBER(watch, threads).
#define FIT(number, ...)                                                                                               \
  template <Index Value> struct Varied_##number : Current { static constexpr Index number = Value; };                  \
  void fit_##number(const bench::Stopwatch& watch, const auto& threads) {                                              \
    fit<Varied_##number, Current::number, __VA_ARGS__>(#number, watch, threads);                                       \
  }

// A threshold is tried on one product that its half moves to the other side, and one that its double does.
constexpr Index below(Index threshold) { return threshold * 3 / 4; }
constexpr Index above(Index threshold) { return threshold * 3 / 2; }

template <Index Rows> using Tokens = MatrixProduct<Rows, 384, 384, UpTo<256>>;

FIT(likely_rows, Tokens<4>, Tokens<16>, Tokens<128>)
FIT(spill_depth, MatrixProduct<48, below(Current::spill_depth), 64>, MatrixProduct<48, above(Current::spill_depth), 64>)
FIT(independent_sums, MatrixProduct<1, 256, 2 * simd::lanes>, MatrixProduct<1, 256, 4 * simd::lanes>)
FIT(most_splits, MatrixProduct<1, 256, simd::lanes>)
FIT(least_split_depth, MatrixProduct<1, below(Current::least_split_depth), simd::lanes>,
    MatrixProduct<1, above(Current::least_split_depth), simd::lanes>)
FIT(small_weights, MatrixProduct<48, below(Current::small_weights) / 128, 128>,
    MatrixProduct<48, above(Current::small_weights) / 128, 128>)
FIT(cached_weights, MatrixProduct<768, below(Current::cached_weights) / 256, 256>,
    MatrixProduct<768, above(Current::cached_weights) / 256, 256>)
FIT(least_streamed_rows, MatrixProduct<below(Current::least_streamed_rows), 128, 256>,
    MatrixProduct<above(Current::least_streamed_rows), 128, 256>)
FIT(prefetch_rows, MatrixProduct<144, 2048, 2048>)
FIT(block_floats, MatrixProduct<768, 512, 1024>)
FIT(cached_columns, MatrixProduct<1536, 128, 1024>)
FIT(least_block_rows, MatrixProduct<192, 4096, 512>)
FIT(least_shared_strips, MatrixProduct<96, 768, 8 * simd::lanes>, MatrixProduct<96, 768, 16 * simd::lanes>)
FIT(most_shared_blocks, MatrixProduct<384, 1152, 64>)
FIT(shared_block_rows, MatrixProduct<96, 1152, 64>)
FIT(memory_bound_rows, MatrixProduct<1, below(detail::least_shared_work / Current::memory_bound_rows) / 512, 512>,
    MatrixProduct<1, above(detail::least_shared_work / Current::memory_bound_rows) / 512, 512>)

} // namespace

int main(int argc, char** argv) {
  const bench::Stopwatch watch(argc, argv);
  std::printf("%-20s %8s %8s %17s\n", "", "", "", "relative time at");
  std::printf("%-20s %8s %8s %8s %8s\n", "number", "current", "fitted", "half", "double");

  const Serial serial;
  fit_likely_rows(watch, serial);
  fit_spill_depth(watch, serial);
  fit_independent_sums(watch, serial);
  fit_most_splits(watch, serial);
  fit_least_split_depth(watch, serial);
  fit_small_weights(watch, serial);
  fit_cached_weights(watch, serial);
  fit_least_streamed_rows(watch, serial);
  fit_prefetch_rows(watch, serial);
  fit_block_floats(watch, serial);
  fit_cached_columns(watch, serial);
  fit_least_block_rows(watch, serial);

  ThreadPool pool(static_cast<int>(std::thread::hardware_concurrency()));
  std::printf("\nOn %d threads:\n", pool.size());
  const Executor threads = pool.executor();
  fit_least_shared_strips(watch, threads);
  fit_most_shared_blocks(watch, threads);
  fit_shared_block_rows(watch, threads);
  fit_memory_bound_rows(watch, threads);
}
