#include "ingot/kernels/matmul.hpp"

#include "dense_support.hpp"

using namespace ingot;
using namespace test;

namespace {

Floats<3> product(const Floats<3>& a, const Floats<3>& b) {
  auto result = filled(0, size(a, 0), size(a, 1), size(b, 2));
  for (Index batch = 0; batch < size(a, 0); ++batch) {
    for (Index m = 0; m < size(a, 1); ++m) {
      for (Index n = 0; n < size(b, 2); ++n) {
        for (Index k = 0; k < size(a, 2); ++k) result(batch, m, n) += a(batch, m, k) * b(batch % size(b, 0), k, n);
      }
    }
  }
  return result;
}

template <class Threads, class Rows, class Depth, class Columns>
void check_packed(const Threads& threads, Rows rows, Depth depth, Columns columns) {
  CAPTURE(Index(rows), Index(depth), Index(columns));
  const auto a = test::random(1, rows, depth);
  const auto b = test::random(1, depth, columns);
  const auto bias = test::random(columns);
  const auto residual = test::random(1, rows, columns);
  const auto panels = pack(b);
  auto actual = filled(untouched, 1, rows, columns);
  matmul(threads, view(a.data(), dims(rows, depth)), packed(view(panels.data(), dims(size(panels, 1), depth, 16_c))),
         view(bias.data(), dims(columns)), view(actual.data(), dims(rows, columns)), subtracting(residual));
  CHECK(mismatches<3>(actual, product(a, b) + bias - residual) == 0);
}

} // namespace

TEST_CASE("packed products are right at every tile edge") {
  for (Index rows = 0; rows <= 21; ++rows) {
    for (const Index columns : {1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 48, 49, 63, 64, 65, 129}) {
      check_packed(Serial{}, rows, (rows + columns) % 6, columns);
    }
  }
}

TEST_CASE("fixed sizes get tiles of their own") {
  check_packed(Serial{}, 1_c, 37_c, 150_c);
  check_packed(Serial{}, 1_c, 35_c, 5_c);
  check_packed(Serial{}, 13_c, 6_c, 24_c);
}

TEST_CASE("large products are cut into blocks, which may run in any order") {
  check_packed(backwards, 211_c, 130_c, 70_c);
}

TEST_CASE("run-time operands may be strided, transposed and broadcast") {
  for (const Index columns : {1, 15, 16, 17, 70}) {
    const Index rows = 9;
    const Index depth = 5;
    const auto a = test::random(6, rows, depth);
    const auto b = test::random(3, depth, columns);
    auto a_transposed = filled(0, 6, depth, rows);
    for (Index i = 0; i < 6 * rows * depth; ++i) {
      a_transposed(i / depth / rows, i % depth, i / depth % rows) = a.flat(size_t(i));
    }
    auto gapped = filled(untouched, 6, rows, columns + 1);
    const Index line = columns + 1;
    matmul(Serial{},
           view(a_transposed.data(), dims(2_c, 3_c, rows, depth), dims(3 * rows * depth, rows * depth, 1_c, rows)),
           view(b.data(), dims(2_c, 3_c, depth, columns), dims(0_c, depth * columns, columns, 1_c)), NoBias{},
           view(gapped.data(), dims(2_c, 3_c, rows, columns), dims(3 * rows * line, rows * line, line, 1_c)));

    const auto dense = product(a, b);
    auto expected = filled(untouched, 6, rows, line);
    for (Index row = 0; row < 6 * rows; ++row) {
      std::copy_n(dense.data() + row * columns, columns, expected.data() + row * line);
    }
    CHECK(mismatches(gapped, expected) == 0);
  }
}

TEST_CASE("equal columns give equal sums, in whole tiles and in the remainder") {
  const auto a = test::random(1, 1, 37);
  const Floats<3> b = test::random(1, 37, 1) + filled(0, 1, 1, 150);
  const auto panels = pack(b);
  auto sums = filled(0, 150);
  matmul(Serial{}, view<1, 37>(a.data()), packed(view<10, 37, 16>(panels.data())), NoBias{}, view<1, 150>(sums.data()));
  CHECK(mismatches(sums, filled(sums(0), 150), 0) == 0);
}

TEST_CASE("integers wrap around, and doubles keep their precision") {
  const int32_t integers[] = {INT32_MAX, -3};
  int32_t wrapped = 0;
  matmul(Serial{}, view<1, 2>(integers), view<2, 1>(integers), NoBias{}, view<1, 1>(&wrapped));
  CHECK(wrapped == 10);

  const double doubles[] = {1, 0x1p-20};
  double precise = 0;
  matmul(Serial{}, view<1, 2>(doubles), view<2, 1>(doubles), NoBias{}, view<1, 1>(&precise));
  CHECK(precise == 1 + 0x1p-40);
}
