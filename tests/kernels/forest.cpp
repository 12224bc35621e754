#include "ingot/kernels/ml/forest_sweep.hpp"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <random>
#include <vector>

using namespace ingot;

namespace {

constexpr Index features = 3;
constexpr Index targets = 2;
constexpr Index trees = 6;
constexpr float numbers[] = {-INFINITY, -1, -0.0F, 0, 1e-40F, 2, INFINITY, NAN};

/// Random trees as the kernel's tables, with the plain thresholds beside them. The first team scores target 0 and the
/// second target 1, unless a leaf has both.
template <Index Width> struct Trees {
  using Format = ForestFormat<float, Aggregate::sum, 3, Width, 8>;
  static constexpr uint32_t depth = 4;

  std::mt19937 random{Width};
  std::vector<uint32_t> columns{0, 1, 2, 5};
  std::vector<uint32_t> groups{depth, 0, depth, Width == 1 ? 1 : 0};
  std::vector<uint32_t> nodes;
  std::vector<float> thresholds;
  std::vector<float> leaves;

  Trees() {
    std::vector<uint32_t> levels(trees);
    for (uint32_t place = 0; place < levels.size(); ++place) {
      thresholds.push_back(numbers[random() % 7]);
      leaves.insert(leaves.end(), {float(place), -0.5F * float(place)});
      if (levels[place] == depth || random() % 4 == 0) {
        nodes.insert(nodes.end(), {Width == 1 ? detail::bit_cast<uint32_t>(float(place)) : 2 * place, place << 8 | 4});
        continue;
      }
      nodes.insert(nodes.end(),
                   {detail::ordered_key<uint32_t>(thresholds.back()), uint32_t(levels.size() << 8 | random() % 4)});
      levels.insert(levels.end(), 2, levels[place] + 1);
    }
  }

  void add_expected(const float* row, float* scores) const {
    for (uint32_t tree = 0; tree < trees; ++tree) {
      uint32_t place = tree;
      for (uint32_t link = 0; (link = nodes[2 * place + 1]) >> 8 != place;) {
        const uint32_t source = columns[link & 255];
        place =
            (link >> 8) + (std::isnan(row[source / 2]) ? source % 2 : uint32_t(row[source / 2] > thresholds[place]));
      }
      for (Index i = 0; i < Width; ++i) scores[groups[tree / 3 * 2 + 1] + i] += leaves[Index{2} * place + i];
    }
  }

  template <class Rows> void check(Rows rows) {
    std::vector<float> x(rows * features);
    for (float& feature : x) feature = numbers[random() % 8];
    std::vector<float> expected(rows * targets);
    for (Index row = 0; row < rows; ++row) add_expected(&x[row * features], &expected[row * targets]);

    for (const Index least_rows : {1, 1000}) {
      CAPTURE(Width, Index(rows), least_rows);
      std::vector<float> out(rows * targets, NAN);
      std::vector<uint32_t> scratch((least_rows == 1 ? detail::round_up(rows, 64) : rows) * 5);
      swept_forest<Format>(Serial{}, view(x.data(), dims(rows, Fixed<features>{})), view<4>(columns.data()),
                           view<2, 2>(groups.data()), view<1>(nodes.data()), view<1>(leaves.data()),
                           view(out.data(), dims(rows, Fixed<targets>{})), least_rows, scratch.data());
      CHECK(out == expected);
    }
  }
};

} // namespace

TEST_CASE("walking and sweeping find the leaves that plain comparisons do") {
  for (const Index rows : {0, 1, 15, 16, 17, 31, 32, 33, 63, 64, 65, 130}) {
    Trees<1>().check(rows);
    Trees<2>().check(rows);
  }
  Trees<1>().check(4_c);
  Trees<1>().check(17_c);
}
