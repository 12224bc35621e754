// Memory limits a product of one row, so these report the bytes of their weights too.
#include "ingot/kernels/dense/weight_only_matmul.hpp"

#include "peak.hpp"

using namespace ingot;

namespace {

template <int Bits, Index Block, Index Rows, Index Depth, Index Columns> void product(benchmark::State& state) {
  constexpr Index padded_columns = detail::round_up(Columns, panel_width);
  const auto in = bench::random_floats(Rows * Depth);
  const auto weights = bench::random_integers<uint8_t>(padded_columns * detail::ceil_div(Depth * Bits, 8));
  const auto scales = bench::random_floats(padded_columns * detail::ceil_div(Depth, Block));
  const bench::Aligned<uint8_t> zeros(scales.size(), 1 << (Bits - 1));
  auto out = bench::random_floats(Rows * Columns);
  for (auto _ : state) {
    weight_only_matmul(Serial{}, view<Rows, Depth>(in.data()),
                       BlockQuantized<Bits, Block>{weights.data(), scales.data(), zeros.data()},
                       view<Rows, Columns>(out.data()));
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(Rows * Depth * Columns));
  bench::report_bytes(state, std::int64_t(weights.size() + scales.size() * sizeof(float) + zeros.size()));
}

} // namespace

BENCHMARK(product<4, 32, 1, 576, 1536>);
BENCHMARK(product<4, 32, 1, 4096, 4096>);
BENCHMARK(product<4, 128, 1, 4096, 4096>);
BENCHMARK(product<4, 32, 7, 576, 1536>);
BENCHMARK(product<4, 32, 128, 384, 1536>);
BENCHMARK(product<8, 32, 1, 576, 1536>);
BENCHMARK(product<8, 384, 128, 384, 1536>);
