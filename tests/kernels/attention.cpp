#include "ingot/kernels/dense/attention.hpp"
#include "array_support.hpp"

using namespace ingot;
using namespace test;

namespace {

constexpr float scale = 0.7F;

Band<Hiding::add> causal(Index offset) { return {{}, offset, -INFINITY}; }

/// Two heads that share their keys and values.
struct Problem {
  Floats<3> queries;
  Floats<2> keys, values, mask;
  Floats<3> out;
  std::vector<float> scratch;

  Problem(Index query_count, Index key_count, Index depth, Index value_depth)
      : queries(random(2, query_count, depth)), keys(random(key_count, depth)), values(random(key_count, value_depth)),
        mask(random(query_count, key_count)), out(filled(NAN, 2, query_count, value_depth)),
        scratch(3 * attention_scratch(query_count, key_count, depth, value_depth, {2, 2, true}), NAN) {}

  /// Adds bias(query, key) to the scores. Fully masked queries get zeros.
  template <class Bias> Doubles<3> expected(Bias bias) const {
    Doubles<3> result(out.shape(), 0.0);
    for (Index head = 0; head < 2; ++head) {
      for (Index query = 0; query < size(queries, 1); ++query) {
        double total = 0;
        for (Index key = 0; key < size(keys, 0); ++key) {
          double score = 0;
          for (Index i = 0; i < size(keys, 1); ++i) score += queries(head, query, i) * keys(key, i);
          const double weight = std::exp(scale * score + bias(query, key));
          total += weight;
          for (Index i = 0; i < size(values, 1); ++i) result(head, query, i) += weight * values(key, i);
        }
        for (Index i = 0; total > 0 && i < size(values, 1); ++i) result(head, query, i) /= total;
      }
    }
    return result;
  }
};

} // namespace

TEST_CASE("causal attention with a mask, at every edge of a block") {
  for (const Index queries : edges) {
    for (const Index keys : {1, 7, 21}) {
      CAPTURE(queries, keys);
      Problem p(queries, keys, queries % 19 + 1, keys + 2);
      xt::view(p.mask, queries / 2) = -INFINITY;
      attention<ZeroFor::fully_masked, 3>(backwards, scale, p.scratch.data(), view_of(p.out), view_of(p.queries),
                                          view_of(p.keys), view_of(p.values), view_of(p.mask), causal(2));
      const auto bias = [&](Index query, Index key) { return key > query + 2 ? -INFINITY : p.mask(query, key); };
      CHECK(misses(p.out, p.expected(bias)) == 0);
    }
  }
}

TEST_CASE("attention carries its sums from one chunk of keys to the next") {
  for (const Index keys : {attention_chunk - 1, attention_chunk, attention_chunk + 1, 2 * attention_chunk + 7}) {
    CAPTURE(keys);
    Problem p(19, keys, 5, 3);
    xt::view(p.mask, 0, xt::range(0, keys - 1)) = -INFINITY;
    xt::view(p.mask, 1, xt::range(1, keys)) = -INFINITY;
    xt::view(p.mask, 2) = -INFINITY;
    p.mask(3, keys - 1) = 9;
    attention<ZeroFor::fully_masked, 3>(backwards, scale, p.scratch.data(), view_of(p.out), view_of(p.queries),
                                        view_of(p.keys), view_of(p.values), view_of(p.mask), causal(keys - 1));
    CHECK(misses(p.out, p.expected([&](Index query, Index key) { return p.mask(query, key); })) == 0);
  }
}

TEST_CASE("attention in a window, under a bias and a cover that hides a NaN") {
  for (const Index queries : edges) {
    CAPTURE(queries);
    const Index keys = attention_chunk + 30;
    Problem p(queries, keys, 5, 3);
    Floats<2> cover = filled(0.0F, queries, keys);
    xt::view(cover, xt::all(), 20) = -1e30F;
    const auto expected = p.expected([&](Index query, Index key) {
      return key == 20 || key < query + 3 || key > query + attention_chunk + 5 ? -INFINITY : p.mask(query, key);
    });
    p.keys(20, 0) = queries % 2 == 0 ? NAN : 1e35F;
    attention<ZeroFor::none, 3>(backwards, scale, p.scratch.data(), view_of(p.out), view_of(p.queries), view_of(p.keys),
                                view_of(p.values), view_of(p.mask),
                                Band<Hiding::replace, Index>{3, attention_chunk + 5, -INFINITY}, view_of(cover));
    CHECK(misses(p.out, expected) == 0);
  }
}

TEST_CASE("attention over a fixed depth of one, which the views broadcast") {
  Problem p(2, 3, 1, 1);
  attention<ZeroFor::none, 3>(backwards, scale, p.scratch.data(), view<2, 2, 1>(p.out.data()),
                              view<2, 2, 1>(p.queries.data()), view<3, 1>(p.keys.data()), view<3, 1>(p.values.data()));
  CHECK(misses(p.out, p.expected([](Index, Index) { return 0.0F; })) == 0);
}

TEST_CASE("attention with a fixed number of queries, one more than whole vectors hold") {
  constexpr Index queries = 3 * simd::lanes + 1;
  Problem p(queries, 9, 5, 3);
  attention<ZeroFor::none, 3>(backwards, scale, p.scratch.data(), view<2, queries, 3>(p.out.data()),
                              view<2, queries, 5>(p.queries.data()), view<9, 5>(p.keys.data()),
                              view<9, 3>(p.values.data()), view<queries, 9>(p.mask.data()));
  CHECK(misses(p.out, p.expected([&](Index query, Index key) { return p.mask(query, key); })) == 0);
}

TEST_CASE("heads that share float16 keys attend together for one query, and in blocks for more") {
  const auto halves = [](Floats<2>& numbers) {
    for (float& number : numbers.storage()) number = float(Float16(number));
    return std::vector<Float16>(numbers.begin(), numbers.end());
  };
  for (const Index queries : {1, 2, 19}) {
    for (const Index keys : {Index{1}, simd::lanes, simd::lanes + 1, 4 * simd::lanes - 1, attention_chunk + 5}) {
      CAPTURE(queries, keys);
      Problem p(queries, keys, 19, 21);
      const std::vector<Float16> half_keys = halves(p.keys);
      const std::vector<Float16> half_values = halves(p.values);
      const UpTo<19> rows{queries};
      attention<ZeroFor::fully_masked, 3>(
          backwards, scale, p.scratch.data(), view(p.out.data(), dims(2_c, rows, 21_c)),
          view(p.queries.data(), dims(2_c, rows, 19_c)), view(half_keys.data(), dims(keys, 19_c)),
          view(half_values.data(), dims(keys, 21_c)), view_of(p.mask), causal(keys / 2));
      const auto bias = [&](Index query, Index key) { return key > query + keys / 2 ? -INFINITY : p.mask(query, key); };
      CHECK(misses(p.out, p.expected(bias)) == 0);
    }
  }
}

TEST_CASE("attention at fixed sizes, with one mask for all queries, on threads") {
  Problem p(65, 70, 24, 32);
  const auto run = [&] {
    attention<ZeroFor::none, 3>(backwards, scale, p.scratch.data(), view<2, 65, 32>(p.out.data()),
                                view<2, 65, 24>(p.queries.data()), view<70, 24>(p.keys.data()),
                                view<70, 32>(p.values.data()), view<70>(p.mask.data()));
  };
  run();
  CHECK(misses(p.out, p.expected([&](Index, Index key) { return p.mask(0, key); })) == 0);

  p.mask.fill(-INFINITY);
  run();
  CHECK(misses(p.out, filled(NAN, 2, 65, 32)) == 0);
}
