// Kernels that memory should limit: copies, maps, softmax and normalisation.
#include "ingot/kernels/indexing/copy.hpp"
#include "ingot/kernels/normalize.hpp"
#include "ingot/kernels/reduce.hpp"
#include "ingot/kernels/softmax.hpp"

#include "peak.hpp"

using namespace ingot;

namespace {

struct Silu {
  INGOT_INLINE simd::Vec operator()(simd::Vec x) const { return x * simd::sigmoid(x); }
};

template <class Kernel> void measure(benchmark::State& state, Index count, Kernel kernel) {
  const auto in = bench::random_floats(count);
  auto out = bench::random_floats(count);
  for (auto _ : state) {
    kernel(out.data(), in.data());
    benchmark::ClobberMemory();
  }
  bench::report_bytes(state, 2 * count * Index(sizeof(float)));
}

template <Index Rows, Index Columns> void transposition(benchmark::State& state) {
  measure(state, Rows * Columns, [](float* out, const float* in) {
    copy(view<Rows, Columns>(out), view(in, FixedDims<Rows, Columns>{}, FixedDims<1, Rows>{}));
  });
}

template <Index Count> void silu(benchmark::State& state) {
  measure(state, Count, [](float* out, const float* in) { map<Silu>(view<Count>(out), view<Count>(in)); });
}

template <Index Rows, Index Columns> void row_softmax(benchmark::State& state) {
  measure(state, Rows * Columns, [](float* out, const float* in) {
    softmax(Serial{}, view<Rows, Columns, 1>(out), view<Rows, Columns, 1>(in));
  });
}

template <Index Rows, Index Columns> void layer_norm(benchmark::State& state) {
  measure(state, Rows * Columns, [](float* out, const float* in) {
    normalize<Norm::standard>(Serial{}, 1e-5F, view<Rows, Columns, 1>(out), view<Rows, Columns, 1>(in));
  });
}

template <Index Rows, Index Columns> void column_mean(benchmark::State& state) {
  measure(state, Rows * Columns,
          [](float* out, const float* in) { reduce<Mean>(view<1, Columns>(out), view<Rows, Columns>(in)); });
}

} // namespace

BENCHMARK(transposition<50176, 3>);
BENCHMARK(transposition<3, 50176>);
BENCHMARK(transposition<784, 116>);
BENCHMARK(transposition<64, 1600>);
BENCHMARK(transposition<512, 512>);
BENCHMARK(transposition<33, 16>);
BENCHMARK(transposition<3136, 8>);
BENCHMARK(silu<4096>);
BENCHMARK(row_softmax<1000, 10>);
BENCHMARK(row_softmax<1200, 33>);
BENCHMARK(row_softmax<1, 1000>);
BENCHMARK(layer_norm<128, 384>);
BENCHMARK(layer_norm<1024, 32>);
BENCHMARK(column_mean<3136, 96>);
BENCHMARK(column_mean<49, 1280>);
