#include <catch2/catch_template_test_macros.hpp>
#include <xtensor/misc/xmanipulation.hpp>

#include "array_support.hpp"
#include "ingot/kernels/indexing/copy.hpp"

using namespace ingot;
using namespace test;
using simd::Vec;

namespace {

struct Affine {
  Vec operator()(Vec x, Vec scale, Vec shift) const { return x * scale - shift; }
};

struct Quotient : Fallible {
  int64_t operator()(int64_t a, int64_t b) { return scalar::divide(a, b, status); }
};

template <Index Columns> void check_short_rows() {
  auto x = random(37, Columns);
  const auto scale = random(Columns);
  const float shift = 0.5F;
  const Floats<2> expected = x * scale - shift;
  map<Affine>(view<37, Columns>(x.data()), view<37, Columns>(x.data()), view<Columns>(scale.data()), view<>(&shift));
  CHECK(misses(x, expected) == 0);
}

/// To `Count` planes of 37 elements, and back.
template <Index Count> void check_interleaving() {
  const auto pixels = random(37, Count);
  auto planes = filled(NAN, Count, 37);
  auto back = filled(NAN, 37, Count);
  copy(view<Count, 37>(planes.data()), view(pixels.data(), FixedDims<Count, 37>{}, FixedDims<1, Count>{}));
  copy(view<37, Count>(back.data()), view(planes.data(), FixedDims<37, Count>{}, FixedDims<1, 37>{}));
  CHECK(planes == xt::transpose(pixels));
  CHECK(back == pixels);
}

} // namespace

TEST_CASE("copy interleaves a few planes, and takes them apart") {
  check_interleaving<2>();
  check_interleaving<3>();
  check_interleaving<4>();
}

TEST_CASE("map broadcasts along rows and columns, and leaves gaps alone") {
  for (const Index columns : edges) {
    CAPTURE(columns);
    const auto x = random(2, 3, columns);
    const auto scale = random(columns);
    const auto shift = random(3, 1);
    auto out = filled(untouched, 2, 3, columns + 1);
    Floats<3> expected = out;
    xt::view(expected, xt::all(), xt::all(), xt::range(0, columns)) = x * scale - shift;

    map<Affine>(view(out.data(), dims(2_c, 3_c, columns), dims(3 * (columns + 1), columns + 1, 1_c)), view_of(x),
                view_of(scale), view<3, 1>(shift.data()));
    CHECK(misses(out, expected) == 0);
  }
}

TEST_CASE("map joins short rows, in place") {
  check_short_rows<3>();
  check_short_rows<7>();
  check_short_rows<24>();
}

TEST_CASE("map converts at loads and stores, and follows negative strides") {
  const xt::xtensor<uint8_t, 1> bytes = xt::arange(200, 237);
  const Float16 scale(-0.5F);
  const bool shift = true;
  xt::xtensor<int32_t, 1> out = xt::zeros<int32_t>({37});
  map<Affine>(view<37>(out.data()), view(bytes.data() + 36, dims(37_c), dims(-1_c)), view<>(&scale), view<>(&shift));
  for (int i = 0; i < 37; ++i) CHECK(out(i) == -(236 - i) / 2 - 1);
}

TEST_CASE("map gives the same results on threads") {
  const auto x = random(40'003);
  const Floats<1> expected = x * x - x;
  auto out = filled(0, 40'003);
  map<Affine>(backwards, view_of(out), view_of(x), view_of(x), view_of(x));
  CHECK(misses(out, expected) == 0);
}

TEST_CASE("map reports a division by zero") {
  const int64_t dividends[] = {7, -7, INT64_MIN};
  const int64_t divisors[] = {2, 2, -1, 0};
  int64_t out[3] = {};
  CHECK(map<Quotient>(view<3>(out), view<3>(dividends), view<3>(divisors)) == Status::ok);
  CHECK((out[0] == 3 && out[1] == -3 && out[2] == INT64_MIN));
  CHECK(map<Quotient>(view<3>(out), view<3>(dividends), view<3>(divisors + 1)) == Status::division_by_zero);
}

TEMPLATE_TEST_CASE("copy transposes", "", float, uint8_t, int64_t) {
  for (const Index rows : edges) {
    for (const Index columns : edges) {
      CAPTURE(rows, columns);
      xt::xtensor<TestType, 2> from({size_t(columns), size_t(rows)});
      xt::xtensor<TestType, 2> to({size_t(rows), size_t(columns)});
      for (size_t i = 0; i < from.size(); ++i) from.flat(i) = TestType(i % 251);
      copy(view_of(to), view(from.data(), dims(rows, columns), dims(1_c, rows)));
      int wrong = 0;
      for (Index i = 0; i < rows * columns; ++i) wrong += to.flat(i) == from(i % columns, i / columns) ? 0 : 1;
      CHECK(wrong == 0);
    }
  }
}

TEST_CASE("copy repeats rows, and accepts empty tensors") {
  const int16_t row[] = {1, 2, 3};
  std::vector<int16_t> out(6);
  copy(view<2, 3>(out.data()), view<3>(row));
  CHECK(out == std::vector<int16_t>{1, 2, 3, 1, 2, 3});
  copy(view(static_cast<int16_t*>(nullptr), dims(Index(0))), view(row, dims(Index(0))));
}
