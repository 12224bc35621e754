#include "ingot/kernels/matmul.hpp"

#include "peak.hpp"

using namespace ingot;

namespace {

struct Relu {
  simd::Vec operator()(simd::Vec x) const { return simd::at_least(x, 0.0F); }
};

template <Index Rows, Index Depth, Index Columns> void packed_product(benchmark::State& state) {
  constexpr Index panels = detail::ceil_div(Columns, panel_width);
  const auto a = bench::random_floats(Rows * Depth);
  const auto b = bench::random_floats(panels * Depth * panel_width);
  const auto bias = bench::random_floats(Columns);
  auto out = bench::random_floats(Rows * Columns);
  for (auto _ : state) {
    matmul(Serial{}, view<Rows, Depth>(a.data()), packed(view<panels, Depth, panel_width>(b.data())),
           view<Columns>(bias.data()), view<Rows, Columns>(out.data()), epilogue<Relu>());
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(Rows * Depth * Columns));
}

template <Index Batch, Index Rows, Index Depth, Index Columns> void batched_product(benchmark::State& state) {
  const auto a = bench::random_floats(Batch * Rows * Depth);
  const auto b = bench::random_floats(Batch * Depth * Columns);
  auto out = bench::random_floats(Batch * Rows * Columns);
  for (auto _ : state) {
    matmul(Serial{}, view<Batch, Rows, Depth>(a.data()), view<Batch, Depth, Columns>(b.data()), NoBias{},
           view<Batch, Rows, Columns>(out.data()));
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(Batch * Rows * Depth * Columns));
}

} // namespace

BENCHMARK(packed_product<1, 64, 32>);
BENCHMARK(packed_product<1, 512, 256>);
BENCHMARK(packed_product<128, 384, 1536>);
BENCHMARK(packed_product<128, 1536, 384>);
BENCHMARK(packed_product<49, 2048, 512>);
BENCHMARK(packed_product<196, 256, 1024>);
BENCHMARK(packed_product<3136, 64, 256>);
BENCHMARK(packed_product<3136, 144, 24>);
BENCHMARK(packed_product<12544, 16, 96>);
BENCHMARK(packed_product<12544, 32, 16>);
BENCHMARK(batched_product<12, 128, 32, 128>);
