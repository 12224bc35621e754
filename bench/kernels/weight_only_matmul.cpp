// Memory limits a product of one row, so these report the bytes of their weights too.
#include "ingot/kernels/dense/weight_only_matmul.hpp"

#include "ingot/kernels/integer/block_matmul.hpp"
#include "peak.hpp"

using namespace ingot;

namespace {

enum Inputs { floats, int8 };

template <Inputs Kind, int Bits, Index Block, Index Rows, Index Depth, Index Columns>
void product(benchmark::State& state) {
  constexpr Index blocks = detail::round_up(Columns, panel_width) * detail::ceil_div(Depth, Block);
  const auto in = bench::random_floats(Rows * Depth);
  const auto values = bench::random_integers<uint8_t>(blocks * block_words(Bits, Block) * 4);
  const auto scales = bench::random_floats(blocks);
  const auto weights = block_quantized<Bits, Block>(values.data(), scales.data());
  auto scratch = bench::random_floats(detail::larger(widening_scratch(Depth), Rows * rounded_row_bytes(Depth, Block)));
  auto out = bench::random_floats(Rows * Columns);
  for (auto _ : state) {
    if constexpr (Kind == int8) {
      integer_block_matmul(Serial{}, view<Rows, Depth>(in.data()), weights, view<Rows, Columns>(out.data()),
                           scratch.data());
    } else {
      weight_only_matmul<1>(Serial{}, view<Rows, Depth>(in.data()), weights, view<Rows, Columns>(out.data()),
                            scratch.data());
    }
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(Rows * Depth * Columns));
  bench::report_bytes(state, std::int64_t(values.size() + scales.size() * sizeof(float)));
}

} // namespace

BENCHMARK(product<floats, 4, 32, 1, 576, 1536>);
BENCHMARK(product<floats, 4, 32, 1, 576, 196608>);
BENCHMARK(product<floats, 4, 32, 7, 576, 1536>);
BENCHMARK(product<floats, 4, 32, 128, 576, 1536>);
BENCHMARK(product<floats, 8, 576, 1, 576, 196608>);
BENCHMARK(product<floats, 8, 576, 128, 576, 1536>);
BENCHMARK(product<int8, 4, 32, 1, 576, 1536>);
BENCHMARK(product<int8, 4, 32, 1, 576, 196608>);
BENCHMARK(product<int8, 4, 32, 128, 576, 1536>);
BENCHMARK(product<int8, 8, 32, 1, 576, 196608>);
BENCHMARK(product<int8, 8, 32, 128, 576, 1536>);
