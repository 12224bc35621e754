#include "ingot/kernels/dense/weight_only_matmul.hpp"

#include "array_support.hpp"
#include "integer_support.hpp"

using namespace ingot;
using namespace test;

namespace {

/// A product with its operands, which subtracts a residual at the end.
struct ProductCase {
  Floats<2> input; ///< Each row ends in a NaN, which a read past the depth would spread.
  Floats<2> residual;
  std::vector<uint8_t> byte_panels, zero_panels;
  std::vector<float> scale_panels;
  Reals expected;

  ProductCase(int bits, Index block, Index rows, Index depth, Index columns)
      : input(random(rows, depth + 1)), residual(random(rows, columns)), expected(rows * columns) {
    const int32_t highest = (1 << bits) - 1;
    const Index per_byte = 8 / bits;
    const Index blocks = (depth + block - 1) / block;
    const Index byte_rows = (depth + per_byte - 1) / per_byte;
    // With an odd depth, the spare halves of the last bytes are random too.
    const Integers weights = random_integers(byte_rows * per_byte * columns, 0, highest);
    const Integers zeros = random_integers(blocks * columns, 0, highest);
    auto scales = random(blocks, columns);
    for (float& scale : scales.storage()) scale /= float(highest);

    for (Index row = 0; row < rows; ++row) {
      float* x = input.data() + row * (depth + 1);
      x[depth] = NAN;
      for (Index n = 0; n < columns; ++n) {
        double sum = 0;
        for (Index k = 0; k < depth; ++k) {
          const Index entry = k / block * columns + n;
          sum += double(weights[k * columns + n] - zeros[entry]) * scales.data()[entry] * x[k];
        }
        expected[row * columns + n] = sum - residual.flat(row * columns + n);
      }
    }

    Integers bytes(byte_rows * columns);
    for (Index k = 0; k < byte_rows * per_byte; ++k) {
      for (Index n = 0; n < columns; ++n)
        bytes[k / per_byte * columns + n] |= weights[k * columns + n] << (k % per_byte * bits);
    }
    byte_panels = in_panels<uint8_t>(bytes, byte_rows, columns);
    zero_panels = in_panels<uint8_t>(zeros, blocks, columns);
    scale_panels = in_panels<float>(scales.storage(), blocks, columns);
  }
};

template <int Bits, Index Block, class Threads, class Rows, class Depth, class Columns>
void check_product(const Threads& threads, Rows rows, Depth depth, Columns columns) {
  CAPTURE(Bits, Block, Index(rows), Index(depth), Index(columns));
  const ProductCase c(Bits, Block, rows, depth, columns);
  Output<float> out(matrix_layer(rows), columns);
  weight_only_matmul(threads, view(c.input.data(), dims(rows, depth), dims(depth + 1_c, 1_c)),
                     BlockQuantized<Bits, Block>{c.byte_panels.data(), c.scale_panels.data(), c.zero_panels.data()},
                     view(out.data.data(), dims(rows, columns), dims(columns + 1_c, 1_c)), subtracting(c.residual));
  CHECK(out.mismatches(c.expected, 1e-4) == 0);
}

template <int Bits, Index Block> void check_tile_edges() {
  for (Index rows = 0; rows <= 17; ++rows) {
    for (const Index columns : edges) check_product<Bits, Block>(backwards, UpTo<17>{rows}, Block + 3, columns);
  }
  for (Index columns = 1; columns <= 130; ++columns)
    check_product<Bits, Block>(backwards, UpTo<17>{9}, Index{3}, columns);
  for (Index depth = 1; depth <= 3 * Block + 1; ++depth) {
    check_product<Bits, Block>(backwards, UpTo<17>{9}, depth, Index{19});
  }
}

} // namespace

TEST_CASE("4-bit weights are right at every edge of a tile, a block and a byte") { check_tile_edges<4, 32>(); }

TEST_CASE("8-bit weights are right at every edge of a tile and of a block of odd size") { check_tile_edges<8, 5>(); }

TEST_CASE("weight-only products of fixed extents are right, for one row and for tall tiles") {
  check_product<4, 2>(Serial{}, 1_c, 65_c, 65_c);
  check_product<8, 64>(Serial{}, 8_c, 64_c, 47_c);
}

TEST_CASE("a large weight-only product is split into tasks that may run in any order") {
  int tasks = 0;
  check_product<4, 32>(counting_backwards(tasks), UpTo<17>{17}, Index{256}, Index{513});
  CHECK(tasks > 1);
}
