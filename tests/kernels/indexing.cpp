// The kernels that move elements by index or position.
#include "ingot/kernels/indexing/cumulate.hpp"
#include "ingot/kernels/indexing/gather.hpp"
#include "ingot/kernels/indexing/pad.hpp"
#include "ingot/kernels/indexing/scatter.hpp"
#include "ingot/kernels/vision/resample.hpp"
#include "ingot/kernels/vision/sample.hpp"

#include "array_support.hpp"

using namespace ingot;
using namespace test;

namespace {

template <class T> auto vector_view(std::vector<T>& items) { return view(items.data(), dims(Index(items.size()))); }

/// A view whose last extent has the given type.
template <class Inner> auto images(Floats<4>& x, Inner inner) {
  return view(x.data(), dims(size(x, 0), size(x, 1), size(x, 2), inner));
}

/// [outputs, inputs], with the weights of each output's taps.
Floats<2> matrix_of(const std::vector<int32_t>& indices, const Floats<2>& weights, Index inputs) {
  auto matrix = filled(0, size(weights, 0), inputs);
  for (size_t i = 0; i < indices.size(); ++i) matrix(i / weights.shape(1), indices[i]) += weights.flat(i);
  return matrix;
}

template <class Inner, class Count> void check_blending(Inner inner, Count count, Index width) {
  auto x = test::random(2, 4, 5, inner);
  const auto table = [&](Index outputs, Index inputs) {
    std::vector<int32_t> indices(outputs * count);
    for (Index i = 0; i < outputs * count; ++i) {
      indices[i] = int32_t(std::min(i / count * inputs / outputs + i % count, inputs - 1));
    }
    return indices;
  };
  const auto rows = table(9, 4);
  const auto columns = table(width, 5);
  const auto row_weights = test::random(9, count);
  const auto column_weights = test::random(width, count);
  auto actual = filled(untouched, 2, 9, width, inner);
  resample(backwards, images(x, inner), taps(rows.data(), row_weights.data(), count),
           taps(columns.data(), column_weights.data(), count), images(actual, inner));

  const auto down = matrix_of(rows, row_weights, 4);
  const auto across = matrix_of(columns, column_weights, 5);
  auto expected = filled(0, 2, 9, width, inner);
  for (Index i = 0; i < Index(expected.size()); ++i) {
    const Index pixel = i / inner;
    for (Index source = 0; source < 20; ++source) {
      expected.flat(i) += down(pixel / width % 9, source / 5) * across(pixel % width, source % 5) *
                          x(pixel / width / 9, source / 5, source % 5, i % inner);
    }
  }
  CHECK(mismatches(actual, expected) == 0);
}

template <Padding Kind> std::string padded(std::string text, Index before, Index after) {
  std::string result(before + text.size() + after, '?');
  pad<Kind>(view(text.data(), dims(Index(text.size()))), view(result.data(), dims(Index(result.size()))), dims(before),
            '.');
  return result;
}

} // namespace

TEST_CASE("gather and scatter move runs of any length") {
  std::vector<int64_t> indices{3, -1, 0, 3, -5};
  const std::vector<size_t> positions{3, 4, 0, 3, 0};
  for (const Index inner : edges) {
    CAPTURE(inner);
    auto data = test::random(2, 5, inner);
    auto updates = test::random(2, 5, inner);
    auto taken = data;
    auto replaced = data;
    auto summed = data;
    for (size_t i = 0; i < data.size(); ++i) {
      const size_t source = (i / inner / 5 * 5 + positions[i / inner % 5]) * inner + i % inner;
      taken.flat(i) = data.flat(source);
      replaced.flat(source) = updates.flat(i);
      summed.flat(source) += updates.flat(i);
    }

    auto actual = filled(untouched, 2, 5, inner);
    const auto bounded = [&](Floats<3>& x) { return view(x.data(), dims(2_c, 5_c, UpTo<81>{inner})); };
    REQUIRE(gather(bounded(data), vector_view(indices), bounded(actual)) == Status::ok);
    CHECK(mismatches(actual, taken, 0) == 0);
    REQUIRE(scatter<Merge::replace>(view_of(data), vector_view(indices), view_of(updates), view_of(actual)) ==
            Status::ok);
    CHECK(mismatches(actual, replaced, 0) == 0);
    REQUIRE(scatter<Merge::add>(view_of(data), vector_view(indices), view_of(updates), view_of(data)) == Status::ok);
    CHECK(mismatches(data, summed, 0) == 0);
  }
}

TEST_CASE("an index outside its axis gives a Status") {
  const int16_t data[] = {1, 2, 3};
  int16_t out[3] = {};
  int64_t position = 0;
  for (const int64_t index : {int64_t{3}, int64_t{-4}, INT64_MIN, INT64_MAX, int64_t{1} << 32}) {
    CAPTURE(index);
    constexpr Status outside = Status::index_out_of_range;
    CHECK(gather(view<1, 3, 1>(data), view<1>(&index), view<1, 1, 1>(out)) == outside);
    CHECK(gather_elements<0>(view<3>(data), view<1>(&index), view<1>(out)) == outside);
    CHECK(flatten_indices(view<1, 1>(&index), view<1>(&position), dims(3_c)) == outside);
    CHECK(scatter<Merge::max>(view<1, 3, 1>(data), view<1>(&index), view<1, 1, 1>(data), view<1, 3, 1>(out)) ==
          outside);
    CHECK(scatter_elements<0, Merge::min>(view<3>(data), view<1>(&index), view<1>(data), view<3>(out)) == outside);
  }
}

TEST_CASE("single elements are taken and put along any axis") {
  const std::array<int, 6> data{1, 2, 3, 4, 5, 6};
  const std::array<int32_t, 4> indices{1, 0, -1, 1};
  const std::array<int, 4> updates{10, 20, 30, 40};
  std::array<int, 4> taken{};
  std::array<int, 6> put{};
  REQUIRE(gather_elements<0>(view<2, 3>(data.data()), view<2, 2>(indices.data()), view<2, 2>(taken.data())) ==
          Status::ok);
  CHECK(taken == std::array{4, 2, 4, 5});
  REQUIRE(scatter_elements<1, Merge::multiply>(view<2, 3>(data.data()), view<2, 2>(indices.data()),
                                               view<2, 2>(updates.data()), view<2, 3>(put.data())) == Status::ok);
  CHECK(put == std::array{20, 20, 3, 4, 200, 180});
}

TEST_CASE("running sums go either way, with or without their own element") {
  for (const Index inner : edges) {
    for (int variant = 0; variant < 4; ++variant) {
      CAPTURE(inner, variant);
      const bool exclusive = variant % 2 == 1;
      const bool reverse = variant >= 2;
      auto x = test::random(2, 4, inner);
      auto expected = filled(0, 2, 4, inner);
      for (Index i = 0; i < Index(x.size()); ++i) {
        const Index own = i / inner % 4;
        for (Index other = 0; other < 4; ++other) {
          const bool counts = other == own ? !exclusive : (other > own) == reverse;
          expected.flat(i) += counts ? x(i / inner / 4, other, i % inner) : 0;
        }
      }
      auto actual = filled(untouched, 2, 4, inner);
      cumulate<Merge::add>(view_of(x), view_of(actual), exclusive ? Scan::exclusive : Scan::inclusive,
                           reverse ? Direction::reverse : Direction::forward);
      CHECK(mismatches(actual, expected) == 0);
    }
  }
}

TEST_CASE("padding may be longer than its axis") {
  CHECK(padded<Padding::constant>("abc", 2, 1) == "..abc.");
  CHECK(padded<Padding::constant>("", 2, 1) == "...");
  CHECK(padded<Padding::edge>("abc", 2, 1) == "aaabcc");
  CHECK(padded<Padding::reflect>("abc", 5, 6) == "babcbabcbabcba");
  CHECK(padded<Padding::reflect>("a", 2, 2) == "aaaaa");
  CHECK(padded<Padding::symmetric>("abc", 4, 4) == "ccbaabccbaa");
  CHECK(padded<Padding::wrap>("abc", 4, 4) == "cabcabcabca");
}

TEST_CASE("padding fills rows of any length") {
  for (const Index length : edges) {
    CAPTURE(length);
    auto x = test::random(2, length);
    auto actual = filled(untouched, 5, 2 * length + 1);
    auto expected = filled(7, 5, 2 * length + 1);
    xt::view(expected, xt::range(1, 3), xt::range(length, 2 * length)) = x;
    pad<Padding::constant>(view_of(x), view_of(actual), dims(1_c, length), 7);
    CHECK(mismatches(actual, expected, 0) == 0);
  }
}

TEST_CASE("resampling picks pixels") {
  const std::vector<int32_t> rows{0, 0, 2, 1, 1};
  const std::vector<int32_t> columns{1, 1, 0};
  const auto check = [&](auto inner) {
    auto x = test::random(2, 3, 2, inner);
    auto actual = filled(untouched, 2, 5, 3, inner);
    resample(backwards, images(x, inner), rows.data(), columns.data(), images(actual, inner));
    CHECK(mismatches(actual, Floats<4>(xt::view(x, xt::all(), xt::keep(rows), xt::keep(columns), xt::all())), 0) == 0);
  };
  check(1_c);
  for (const Index inner : edges) check(inner);
}

TEST_CASE("resampling blends pixels") {
  for (const Index edge : edges) {
    CAPTURE(edge);
    check_blending(edge, 2_c, 7);
    check_blending(edge, Index(3), 2);
    check_blending(3_c, 2_c, edge + 80);
  }
}

TEST_CASE("linear sampling weighs each pixel by its nearness") {
  for (const Index channels : edges) {
    CAPTURE(channels);
    auto x = test::random(2, 3, 4, channels);
    auto points = test::random(2, 37, 2);
    for (float& coordinate : points.storage()) coordinate = coordinate * 3 + 1;
    points(0, 0, 0) = NAN;
    points(0, 1, 1) = INFINITY;
    auto expected = filled(0, 2, 37, channels);
    for (Index i = 0; i < Index(expected.size()); ++i) {
      const Index point = i / channels;
      const auto nearness = [&](Index axis, Index pixel) {
        return std::fmax(1 - std::abs(points.flat(2 * point + axis) - float(pixel)), 0.0F);
      };
      for (Index pixel = 0; pixel < 12; ++pixel) {
        expected.flat(i) +=
            nearness(0, pixel % 4) * nearness(1, pixel / 4) * x(point / 37, pixel / 4, pixel % 4, i % channels);
      }
    }
    auto actual = filled(untouched, 2, 37, channels);
    sample<Interpolation::linear, Padding::constant>(backwards, view_of(x), view_of(points), view_of(actual));
    CHECK(mismatches(actual, expected) == 0);
  }
}
