// Block-quantised weights: both products, their widening, and the lookup of their columns.
#include "ingot/kernels/dense/weight_only_matmul.hpp"

#include "array_support.hpp"
#include "ingot/kernels/indexing/gather_columns.hpp"
#include "ingot/kernels/integer/block_matmul.hpp"
#include "integer_support.hpp"

using namespace ingot;
using namespace test;

namespace {

/// Random [depth, columns] weights, packed and as the numbers that they stand for.
struct Matrix {
  std::vector<uint8_t> words, zero_panels;
  std::vector<float> scale_panels;
  std::vector<Float16> half_scale_panels;
  Doubles<2> reals;

  Matrix(int bits, Index block, bool is_symmetric, Index depth, Index columns)
      : reals({size_t(depth), size_t(columns)}) {
    const int32_t highest = (1 << bits) - 1;
    const Index blocks = (depth + block - 1) / block;
    const Index per_word = 32 / bits;
    const Index words_per_block = (block + per_word - 1) / per_word;
    const Integers zeros =
        is_symmetric ? Integers(blocks * columns, highest / 2 + 1) : random_integers(blocks * columns, 0, highest);
    auto scales = random(blocks, columns);
    for (float& scale : scales.storage()) scale = float(Float16(scale / float(highest)));
    zero_panels = in_panels<uint8_t>(zeros, blocks, columns);
    scale_panels = in_panels<float>(scales.storage(), blocks, columns);
    half_scale_panels = in_panels<Float16>(scales.storage(), blocks, columns);

    // The fields that are spare are random too.
    words.resize((columns + 15) / 16 * blocks * words_per_block * 64);
    for (uint8_t& byte : words) byte = uint8_t(seeded_generator()());
    for (Index k = 0; k < depth; ++k) {
      for (Index n = 0; n < columns; ++n) {
        const Index word = ((n / 16 * blocks + k / block) * words_per_block + k % block / per_word) * 16 + n % 16;
        const Index bit = k % block % per_word * bits;
        const int value = (words[4 * word + bit / 8] >> bit % 8) & highest;
        reals(k, n) = double(value - zeros[k / block * columns + n]) * scales(k / block, n);
      }
    }
  }

  template <int Bits, Index Block, bool IsSymmetric> auto packed() const {
    if constexpr (IsSymmetric) {
      return block_quantized<Bits, Block>(words.data(), half_scale_panels.data());
    } else {
      return block_quantized<Bits, Block>(words.data(), scale_panels.data(), zero_panels.data());
    }
  }
};

/// A product with its operands, which subtracts a residual at the end.
struct ProductCase {
  Matrix weights;
  Floats<2> input; ///< Each row ends in a NaN, which a read past the depth would spread.
  Floats<2> residual;
  Reals expected;

  /// With `rounded_block`, the inputs lie near to whole steps of their blocks, and count as those.
  ProductCase(Matrix matrix, Index rows, Index rounded_block)
      : weights(std::move(matrix)), input(random(rows, weights.reals.shape(0) + 1)),
        residual(random(rows, weights.reals.shape(1))), expected(residual.size()) {
    const Index depth = size(input, 1) - 1;
    const Index columns = size(residual, 1);
    for (Index row = 0; row < rows; ++row) {
      input(row, depth) = NAN;
      const Reals x =
          rounded_block > 0 ? move_near_steps(row, rounded_block) : Reals(&input(row, 0), &input(row, depth));
      for (Index n = 0; n < columns; ++n) {
        double sum = 0;
        for (Index k = 0; k < depth; ++k) sum += weights.reals(k, n) * x[k];
        expected[row * columns + n] = sum - residual(row, n);
      }
    }
  }

  Reals move_near_steps(Index row, Index block) {
    Reals steps(input.shape(1) - 1);
    for (Index k = 0; k < std::ssize(steps); ++k) {
      const Index steps_in_one = 127 + k / block + row;
      const double step = 1.0 / double(steps_in_one);
      const bool is_peak = k % block == 0;
      steps[k] = step * (is_peak ? std::copysign(127.0, input(row, k)) : std::trunc(126.0 * input(row, k)));
      input(row, k) = float(steps[k] + (is_peak ? 0 : 0.4 * step * input(row, k)));
    }
    return steps;
  }
};

enum class Kernel { in_registers, with_scratch, int8 };

template <Kernel Which, int Bits, Index Block, bool IsSymmetric, class Threads, class Rows, class Depth, class Columns>
void check_product(const Threads& threads, Rows rows, Depth depth, Columns columns) {
  CAPTURE(Which, Bits, Block, IsSymmetric, Index(rows), Index(depth), Index(columns));
  const ProductCase c(Matrix(Bits, Block, IsSymmetric, depth, columns), rows,
                      Which == Kernel::int8 ? input_block(Block) : 0);
  Output<float> out(matrix_layer(rows), columns);
  const auto in = view(c.input.data(), dims(rows, depth), dims(depth + 1_c, 1_c));
  const auto to = view(out.data.data(), dims(rows, columns), dims(columns + 1_c, 1_c));
  const auto weights = c.weights.packed<Bits, Block, IsSymmetric>();
  if constexpr (Which == Kernel::int8) {
    std::vector<float> scratch(rows * rounded_row_bytes(depth, Block) / 4, NAN);
    integer_block_matmul(threads, in, weights, to, scratch.data(), subtracting(c.residual));
  } else {
    constexpr int tasks = Which == Kernel::with_scratch ? 3 : 0;
    std::vector<float> scratch(tasks * widening_scratch(depth), NAN);
    weight_only_matmul<tasks>(threads, in, weights, to, scratch.data(), subtracting(c.residual));
  }
  CHECK(out.mismatches(c.expected, 1e-4) == 0);
}

template <Kernel Which, int Bits, Index Block, bool IsSymmetric> void check_tile_edges() {
  const auto check = [](Index rows, Index depth, Index columns) {
    check_product<Which, Bits, Block, IsSymmetric>(backwards, UpTo<17>{rows}, depth, columns);
  };
  for (Index rows = 0; rows <= 17; ++rows) {
    for (const Index columns : edges) check(rows, Block + 3, columns);
  }
  for (Index columns = 1; columns <= 130; ++columns) check(9, 3, columns);
  for (Index depth = 1; depth <= 3 * Block + 1; ++depth) check(9, depth, 19);
}

template <int Bits, Index Block, bool IsSymmetric> void check_columns(Index depth) {
  CAPTURE(Bits, Block, depth);
  constexpr Index columns = 35;
  const Matrix matrix(Bits, Block, IsSymmetric, depth, columns);
  const auto weights = matrix.packed<Bits, Block, IsSymmetric>();
  auto panels = filled(untouched, 3, depth, 16);
  widen_weights(weights, view(panels.data(), dims(3, depth, 16_c)));

  int64_t indices[columns];
  for (Index i = 0; i < columns; ++i) indices[i] = i % 2 == 0 ? i : i - columns;
  const Doubles<2> expected = xt::transpose(matrix.reals);
  auto rows = filled(untouched, columns, depth);
  CHECK(gather_columns(weights, columns, view<columns>(indices), view_of(rows)) == Status::ok);
  CHECK(misses(rows, expected, 1e-7) == 0);
  rows.fill(untouched);
  CHECK(gather_columns(view_of(panels), columns, view<columns>(indices), view_of(rows)) == Status::ok);
  CHECK(misses(rows, expected, 1e-7) == 0);
  indices[3] = columns;
  CHECK(gather_columns(weights, columns, view<columns>(indices), view_of(rows)) == Status::index_out_of_range);
}

} // namespace

TEST_CASE("products with floats are right at every edge of a tile, a block and a word") {
  check_tile_edges<Kernel::with_scratch, 4, 32, true>();
  check_tile_edges<Kernel::in_registers, 8, 5, false>();
}

TEST_CASE("products with rounded inputs are right at every edge of a tile and a block") {
  check_tile_edges<Kernel::int8, 4, 32, true>();
  check_tile_edges<Kernel::int8, 8, 64, false>();
}

TEST_CASE("block-quantised products of fixed extents are right") {
  check_product<Kernel::in_registers, 4, 3, false>(Serial{}, 1_c, 65_c, 65_c);
  check_product<Kernel::with_scratch, 8, 64, true>(Serial{}, 8_c, 64_c, 47_c);
  check_product<Kernel::int8, 4, 16, false>(Serial{}, 1_c, 48_c, 64_c);
  check_product<Kernel::int8, 8, 32, true>(Serial{}, 1_c, 40_c, 17_c);
}

TEST_CASE("the largest rounded inputs and weights do not saturate, and a row that is not finite gives NaN") {
  Matrix matrix(4, 32, true, 32, 16);
  std::ranges::fill(matrix.words, 0xFF);
  std::ranges::fill(matrix.half_scale_panels, Float16(1.0F));
  for (const float x : {-2.0F, 0.0F, 3e30F, INFINITY, NAN}) {
    auto in = filled(x, 1, 32);
    if (!std::isfinite(x)) xt::view(in, 0, xt::range(1, 32)) = 1.0F;
    auto out = filled(untouched, 1, 16);
    float scratch[rounded_row_bytes(32, 32) / 4];
    integer_block_matmul(Serial{}, view<1, 32>(in.data()), matrix.packed<4, 32, true>(), view<1, 16>(out.data()),
                         scratch);
    CHECK(misses(out, filled(std::isfinite(x) ? 32 * 7 * x : NAN, 1, 16)) == 0);
  }
}

TEST_CASE("blocks widen, and their columns are looked up, at every edge of a block") {
  for (Index depth = 1; depth <= 21; ++depth) {
    check_columns<4, 10, false>(depth);
    check_columns<8, 5, true>(depth);
  }
}

TEST_CASE("large block-quantised products are split into tasks that may run in any order") {
  int tasks = 0;
  check_product<Kernel::with_scratch, 4, 32, true>(counting_backwards(tasks), UpTo<17>{17}, Index{256}, Index{513});
  CHECK(std::exchange(tasks, 0) > 1);
  check_product<Kernel::int8, 4, 32, true>(counting_backwards(tasks), UpTo<17>{17}, Index{256}, Index{513});
  CHECK(tasks > 1);
}
