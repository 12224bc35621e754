// The kernels whose path depends on the values that they read.
#include <cstring>
#include <numeric>

#include "ingot/kernels/dense/determinant.hpp"
#include "ingot/kernels/indexing/nonzero.hpp"
#include "ingot/kernels/indexing/top_k.hpp"
#include "ingot/kernels/vision/regions_of_interest.hpp"
#include "ingot/kernels/vision/suppress.hpp"

#include "array_support.hpp"

using namespace ingot;
using namespace test;

namespace {

using Positions = std::vector<int64_t>;

template <class T> auto vector_view(std::vector<T>& items) { return view(items.data(), dims(Index(items.size()))); }

template <Keep Kept, class T, class K> Positions best_of(const std::vector<T>& line, K k) {
  std::vector<T> values(k);
  Positions positions(k);
  std::vector<uint64_t> scratch(sizeof(T) > 4 ? 2 * k : k);
  top_k<Kept>(view(line.data(), dims(1_c, Index(line.size()), 1_c)), view(values.data(), dims(1_c, k, 1_c)),
              view(positions.data(), dims(1_c, k, 1_c)), scratch.data());
  for (Index i = 0; i < k; ++i) CHECK(std::memcmp(&values[i], &line[positions[i]], sizeof(T)) == 0); // NOLINT: NaNs
  return positions;
}

Positions by_falling_value(const float* values, Index count) {
  Positions order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return values[a] > values[b]; });
  return order;
}

} // namespace

TEST_CASE("top_k agrees with a stable sort") {
  for (const Index length : edges) {
    std::vector<float> line;
    std::vector<float> negated;
    for (const float x : test::random(length)) {
      line.push_back(std::round(x * 9));
      negated.push_back(-line.back());
    }
    const auto check = [&](auto k) {
      CAPTURE(length, Index(k));
      Positions expected = by_falling_value(line.data(), length);
      expected.resize(k);
      CHECK(best_of<Keep::largest>(line, k) == expected);
      CHECK(best_of<Keep::smallest>(negated, k) == expected);
    };
    for (const Index k : {Index(1), (length + 3) / 4, length}) check(k);
    if (length >= 4) check(4_c);
  }
}

TEST_CASE("top_k orders extreme values") {
  std::vector<float> line(40, 1);
  line[20] = -NAN;
  line[3] = INFINITY;
  line[30] = -INFINITY;
  CHECK(best_of<Keep::largest>(line, 3) == Positions{20, 3, 0});
  CHECK(best_of<Keep::smallest>(line, 2) == Positions{30, 0});
  CHECK(best_of<Keep::largest>(std::vector<int64_t>{-1, INT64_MIN, INT64_MAX, 0}, 4_c) == Positions{2, 3, 0, 1});
  CHECK(best_of<Keep::smallest>(std::vector<int8_t>{-1, 127, -128, 0}, 4) == Positions{2, 0, 3, 1});
}

TEST_CASE("nonzero counts beyond its room, and writes only inside it") {
  const bool mask[] = {false, true, true, false, true, false};
  int64_t count = 0;
  for (const Positions& expected : {Positions{}, Positions{1, 2}, Positions{1, 2, 4, 0}}) {
    Positions positions(expected.size(), -1);
    nonzero(view<6>(mask), vector_view(positions), view<>(&count));
    CHECK(count == 3);
    CHECK(positions == expected);
  }
}

TEST_CASE("unique groups rows") {
  const double rows[] = {2, 1, NAN, 0, 2, 0, 2, 1, NAN, -0.0};
  Positions firsts(5);
  Positions groups(5);
  Positions sizes(5);
  int64_t count = 0;
  unique(view<5, 2>(rows), vector_view(firsts), vector_view(groups), vector_view(sizes), view<>(&count),
         GroupOrder::ascending);
  CHECK(count == 3);
  CHECK(firsts == Positions{2, 0, 1, 0, 0});
  CHECK(groups == Positions{1, 2, 0, 1, 2});
  CHECK(sizes == Positions{1, 2, 2, 0, 0});
  unique(view<5, 2>(rows), vector_view(firsts), vector_view(groups), vector_view(sizes), view<>(&count),
         GroupOrder::first_seen);
  CHECK(firsts == Positions{0, 1, 2, 0, 0});
  CHECK(groups == Positions{0, 1, 2, 0, 1});
}

TEST_CASE("suppression keeps the boxes that no better one overlaps") {
  const int64_t limit = 35;
  const float overlap = 0.2F;
  const float threshold = -0.6F;
  for (const Index total : edges) {
    CAPTURE(total);
    auto boxes = test::random(1, total, 4);
    auto scores = test::random(1, 2, total);
    const auto shared = [&](int64_t a, int64_t b) {
      double area = 1;
      for (int axis = 0; axis < 2; ++axis) {
        const auto [a_low, a_high] = std::minmax(boxes(0, a, axis), boxes(0, a, axis + 2));
        const auto [b_low, b_high] = std::minmax(boxes(0, b, axis), boxes(0, b, axis + 2));
        area *= std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0F);
      }
      return area;
    };
    Positions expected;
    for (int64_t kind = 0; kind < 2; ++kind) {
      Positions kept;
      for (const int64_t box : by_falling_value(&scores(0, kind, 0), total)) {
        bool keep = scores(0, kind, box) > threshold && std::ssize(kept) < limit;
        for (const int64_t other : kept) {
          keep &= shared(box, other) <= overlap * (shared(box, box) + shared(other, other) - shared(box, other));
        }
        if (!keep) continue;
        kept.push_back(box);
        expected.insert(expected.end(), {0, kind, box});
      }
    }

    Positions selected(expected.size());
    int64_t count = 0;
    std::vector<uint64_t> scratch((28 * total + 7) / 8);
    suppress_non_maxima(view_of(boxes), view_of(scores), view<>(&limit), view<>(&overlap), view<>(&threshold),
                        view(selected.data(), dims(std::ssize(selected) / 3, 3_c)), view<>(&count), BoxFormat::corners,
                        true, scratch.data());
    CHECK(3 * count == std::ssize(expected));
    CHECK(selected == expected);
  }
}

TEST_CASE("regions of a ramp pool to the ramp's values") {
  for (const Index channels : edges) {
    CAPTURE(channels);
    const auto ramp = [&](Floats<4> x, float first_row, float first_column, float step) {
      for (Index i = 0; i < Index(x.size()); ++i) {
        const Index row = i / channels / size(x, 2);
        x.flat(i) = 10 * (first_row + step * float(row)) + first_column + step * float(i / channels % size(x, 2)) -
                    float(i % channels);
      }
      return x;
    };
    auto image = ramp(filled(0, 1, 8, 8, channels), 0, 0, 1);
    auto actual = filled(untouched, 1, 2, 2, channels);
    std::array<float, 4> box{1, 2, 5, 6};
    int64_t owner = 0;
    const auto align = [&] {
      return align_regions<Merge::add>(Serial{}, view_of(image), view<1, 4>(box.data()), view<1>(&owner),
                                       view_of(actual), 0);
    };
    REQUIRE(align() == Status::ok);
    CHECK(mismatches(actual, ramp(actual, 3, 2, 2)) == 0);
    REQUIRE(max_pool_regions(Serial{}, view_of(image), view<1, 4>(box.data()), view<1>(&owner), view_of(actual)) ==
            Status::ok);
    CHECK(mismatches(actual, ramp(actual, 4, 3, 2)) == 0);

    box[2] = NAN;
    CHECK(align() == Status::invalid_value);
    owner = 1;
    CHECK(align() == Status::index_out_of_range);
  }
}

TEST_CASE("the determinant of I + u v' is 1 + u . v") {
  for (const Index n : edges) {
    CAPTURE(n);
    const auto u = test::random(n);
    const auto v = test::random(n);
    auto matrix = filled(0, 1, n, n);
    double expected = 1;
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) matrix(0, i, j) = u(i) * v(j) + (i == j ? 1.0F : 0.0F);
      expected += u(i) * v(i);
    }
    float actual = 0;
    std::vector<float> scratch(n * n);
    determinant(view_of(matrix), view<1>(&actual), scratch.data());
    CHECK(std::abs(actual - expected) < 1e-4);
  }
}
