// Products and convolutions with narrow weights, and in pairs of bfloat16, beside the same in float.
#include "ingot/kernels/conv.hpp"
#include "ingot/kernels/matmul.hpp"
#include "peak.hpp"

using namespace ingot;

namespace {

template <class T> bench::Aligned<T> random_numbers(Index count) {
  bench::Aligned<T> numbers;
  for (const float x : bench::random_floats(size_t(count))) numbers.push_back(T(100 * x));
  return numbers;
}

template <class Input, class V> auto as_factor(V numbers) {
  if constexpr (detail::is_same<Input, BFloat16>) {
    return in_pairs(numbers);
  } else {
    return numbers;
  }
}

/// How many steps along the depth share a row of a panel.
template <class Input> constexpr Index steps = detail::is_same<Input, BFloat16> ? 2 : 1;

template <class Input, class Weight, Index Rows, Index Depth, Index Columns> void product(benchmark::State& state) {
  const auto a = random_numbers<Input>(Rows * Depth);
  const auto b = random_numbers<Weight>(Depth * Columns);
  const auto panels = view<Columns / panel_width, Depth / steps<Input>, panel_width * steps<Input>>(b.data());
  auto out = bench::random_floats(Rows * Columns);
  for (auto _ : state) {
    matmul(Serial{}, as_factor<Input>(view<Rows, Depth>(a.data())), packed(as_factor<Input>(panels)), NoBias{},
           view<Rows, Columns>(out.data()));
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(Rows * Depth * Columns));
}

template <class Input, class Weight, Index Side, Index Channels> void conv_3x3(benchmark::State& state) {
  const auto in = random_numbers<Input>(Side * Side * Channels);
  const auto filters = random_numbers<Weight>(9 * Channels * Channels);
  const auto panels =
      view<1, Channels / panel_width, 9 * Channels / steps<Input>, panel_width * steps<Input>>(filters.data());
  auto out = bench::random_floats(Side * Side * Channels);
  for (auto _ : state) {
    conv(Serial{}, as_factor<Input>(view<1, Side, Side, Channels>(in.data())), as_factor<Input>(panels), NoBias{},
         window(dims(3_c, 3_c), dims(1_c, 1_c), dims(1_c, 1_c), dims(1_c, 1_c)),
         view<1, Side, Side, Channels>(out.data()));
    benchmark::ClobberMemory();
  }
  bench::report_multiply_adds(state, double(Side * Side * 9 * Channels * Channels));
}

} // namespace

#define FOR_EACH_TYPE(kernel, ...)                                                                                     \
  BENCHMARK(kernel<float, float, __VA_ARGS__>)->Name(#kernel "/" #__VA_ARGS__ "/float");                               \
  BENCHMARK(kernel<float, Float16, __VA_ARGS__>)->Name(#kernel "/" #__VA_ARGS__ "/float16 weights");                   \
  BENCHMARK(kernel<float, BFloat16, __VA_ARGS__>)->Name(#kernel "/" #__VA_ARGS__ "/bfloat16 weights");                 \
  BENCHMARK(kernel<float, int8_t, __VA_ARGS__>)->Name(#kernel "/" #__VA_ARGS__ "/int8 weights");                       \
  BENCHMARK(kernel<BFloat16, BFloat16, __VA_ARGS__>)->Name(#kernel "/" #__VA_ARGS__ "/bfloat16 pairs")

FOR_EACH_TYPE(product, 1, 128, 128);
FOR_EACH_TYPE(product, 1, 1536, 1536);
FOR_EACH_TYPE(product, 128, 384, 1536);
FOR_EACH_TYPE(conv_3x3, 14, 256);
