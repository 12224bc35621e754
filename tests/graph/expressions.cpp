// Random expressions, each built twice: with the graph API, and directly in xtensor on doubles.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <random>
#include <xtensor/containers/xarray.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/core/xvectorize.hpp>
#include <xtensor/misc/xmanipulation.hpp>
#include <xtensor/views/xstrided_view.hpp>

#include "support/four_ways.hpp"

using namespace ingot::graph;

namespace {

using Reals = xt::xarray<double>;

/// Holds small whole numbers, as float32 or int32, so that comparisons and positions have one right answer.
struct Twin {
  Var var;
  Reals values;

  size_t rank() const { return values.dimension(); }
  bool is_real() const { return var.dtype() == ElementType::float32; }
};

template <class... Operands>
Reals each(std::function<double(std::conditional_t<true, double, Operands>...)> function, const Operands&... operands) {
  return xt::vectorize(function)(operands...);
}

/// One instantiation for all reductions.
Reals folded(const Reals& x, size_t axis, const std::function<double(double, double)>& fold, double start) {
  return xt::reduce(xt::make_xreducer_functor(fold, xt::const_value<double>(start)), x, std::vector{axis});
}

class Generator {
public:
  explicit Generator(unsigned seed) : random_(seed) {
    for (const char* name : {"a", "b", "c"}) {
      const Reals values = numbers({2, 3, 4});
      feeds.emplace(name, xt::xarray<float>(values));
      pool_.push_back({input<float>(name, {"batch", 3, 4}), values});
    }
  }

  void step() {
    const Twin x = pool_[below(pool_.size())];
    const size_t kind = below(x.rank() == 0 ? 2 : 6);
    const Twin y = kind == 0   ? arithmetic(x, partner(x))
                   : kind == 1 ? (x.is_real() ? choice(x, partner(x)) : bitwise(x, partner(x)))
                   : kind == 2 ? reduction(x)
                   : kind == 3 ? movement(x)
                   : kind == 4 ? selection(x)
                               : assignment(x);
    expect(y.var, y.values);
    if (below(4) == 0) finish(y);
    const Var other_type = y.is_real() ? y.var.astype<int32_t>() : y.var.astype<float>();
    if (y.values.size() > 0 && y.values.size() < 500 &&
        std::ranges::all_of(y.values, [](double v) { return std::abs(v) < 50; }))
      pool_.push_back({below(3) == 0 ? other_type : y.var, y.values});
  }

  Feeds feeds;
  std::vector<test::Expectation> expectations;

private:
  size_t below(size_t count) { return random_() % count; }
  int between(int low, int high) { return low + int(below(high - low + 1)); }
  void expect(const Var& var, const Reals& values) { expectations.push_back({var, values}); }

  Reals numbers(const std::vector<size_t>& shape) {
    Reals values = Reals::from_shape(shape);
    for (double& value : values) value = between(-5, 5);
    return values;
  }

  /// An earlier result of the same shape, or else a constant that broadcasts.
  Twin partner(const Twin& x) {
    const Twin& other = pool_[below(pool_.size())];
    if (other.values.shape() == x.values.shape()) return {other.var.astype(x.var.dtype()), other.values};
    std::vector<size_t> shape(x.values.shape().begin() + ptrdiff_t(below(x.rank() + 1)), x.values.shape().end());
    for (size_t& extent : shape) extent = below(3) == 0 ? 1 : extent;
    const Reals values = numbers(shape);
    return {constant(values).astype(x.var.dtype()), values};
  }

  Twin arithmetic(const Twin& x, const Twin& y) {
    const auto both = [&](const Var& var, double (*function)(double, double)) {
      return Twin{var, each(function, x.values, y.values)};
    };
    switch (below(7)) {
    case 0: return {x.var + y.var, x.values + y.values};
    case 1: return both(3 - x.var * y.var, [](double a, double b) { return 3 - a * b; });
    case 2: return both(-abs(x.var) - sign(y.var), [](double a, double b) { return -std::abs(a) - (b > 0) + (b < 0); });
    case 3: return both(x.var % (abs(y.var) + 1), [](double a, double b) { return std::fmod(a, std::abs(b) + 1); });
    case 4: return both(mod(x.var, -3) + y.var, [](double a, double b) { return a + 3 * std::floor(a / -3) + b; });
    case 5:
      return both(maximum(clip(x.var, -2, 3), y.var),
                  [](double a, double b) { return std::max(std::clamp(a, -2.0, 3.0), b); });
    default:
      return both(pow(y.var, 2) + (x.is_real() ? floor(abs(x.var) / 4) : abs(x.var) / 4),
                  [](double a, double b) { return b * b + std::floor(std::abs(a) / 4); });
    }
  }

  Twin choice(const Twin& x, const Twin& y) {
    if (below(2) == 0) {
      return {where(x.var < y.var || x.var == 2, x.var, 1),
              each([](double a, double b) { return a < b || a == 2 ? a : 1; }, x.values, y.values)};
    }
    return {((x.var >= y.var) ^ (0 != y.var && !(x.var > 1))).astype<float>(),
            each([](double a, double b) { return (a >= b) != (b != 0 && a <= 1); }, x.values, y.values)};
  }

  Twin bitwise(const Twin& x, const Twin& y) {
    if (below(2) == 0) {
      return {(x.var & y.var) ^ (~x.var | 9),
              each([](double a, double b) { return (int(a) & int(b)) ^ (~int(a) | 9); }, x.values, y.values)};
    }
    return {(x.var << 2) >> (y.var & 3),
            each([](double a, double b) { return (int(a) << 2) >> (int(b) & 3); }, x.values, y.values)};
  }

  Twin reduction(const Twin& x) {
    const size_t axis = below(x.rank());
    const int64_t spelled = int64_t(axis) - (below(2) == 0 ? 0 : int64_t(x.rank()));
    const auto larger = [](double a, double b) { return std::max(a, b); };
    switch (below(5)) {
    case 0: return {x.var.sum(spelled), folded(x.values, axis, std::plus(), 0)};
    case 1: return {x.var.max(spelled, keepdims), xt::expand_dims(folded(x.values, axis, larger, -HUGE_VAL), axis)};
    case 2: return {x.var.min(), std::ranges::min(x.values)};
    case 3: return {sign(x.var).prod({spelled}), folded(xt::sign(x.values), axis, std::multiplies(), 1)};
    default: return product(x);
    }
  }

  Twin product(const Twin& x) {
    const Reals weights = numbers({x.values.shape().back(), 2});
    const Var w = constant(weights).astype(x.var.dtype());
    const Reals widened = xt::expand_dims(x.values, x.rank());
    return {below(2) == 0 ? matmul(x.var, w) : einsum("...i,ij->...j", {x.var, w}),
            folded(widened * weights, x.rank() - 1, std::plus(), 0)};
  }

  Twin movement(Twin x) {
    std::vector<int64_t> order(x.rank());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    switch (below(4)) {
    case 0: return {x.var.transpose(order), xt::transpose(x.values, order)};
    case 1: return {x.var.flatten(), x.values.reshape({-1})};
    case 2:
      return {x.var.reshape({x.values.shape().back(), 1, -1}), x.values.reshape({int(x.values.shape().back()), 1, -1})};
    default:
      const Reals negated = -x.values;
      return {concat({x.var, -x.var}, order[0]), xt::concatenate(xt::xtuple(x.values, negated), order[0])};
    }
  }

  std::pair<std::vector<Index>, xt::xstrided_slice_vector> indices(const Twin& x) {
    using xt::placeholders::_;
    std::vector<Index> ours;
    xt::xstrided_slice_vector theirs;
    const auto add = [&](const Index& index, const xt::xstrided_slice<ptrdiff_t>& same) {
      ours.push_back(index);
      theirs.push_back(same);
    };
    for (size_t axis = 0, count = below(x.rank()) + 1; axis < count; ++axis) {
      const int extent = int(x.values.shape(axis));
      const int position = between(-extent, extent - 1);
      const int step = between(1, 3);
      if (below(8) == 0) add(newaxis, xt::newaxis());
      switch (below(6)) {
      case 0: add(position, position < 0 ? position + extent : position); break;
      case 1: add(slice(position, {}, step), xt::range(position, _, step)); break;
      case 2: add(slice(position, {}, -step), xt::range(position, _, -step)); break;
      case 3: add(slice({}, position), xt::range(_, position)); break;
      case 4: add(slice({}, {}, -1), xt::range(_, _, -1)); break;
      default: add(slice(), xt::all());
      }
    }
    return {ours, theirs};
  }

  Twin selection(Twin x) {
    const auto [ours, theirs] = indices(x);
    return {x.var.get(ours), xt::strided_view(x.values, theirs)};
  }

  Twin assignment(Twin x) {
    if (below(3) == 0) {
      x.var[x.var > 1] = -4;
      return {x.var, each([](double a) { return a > 1 ? -4 : a; }, x.values)};
    }
    const auto [ours, theirs] = indices(x);
    auto part = xt::strided_view(x.values, theirs);
    const Twin update = partner({x.var, part});
    const Reals values = update.values + 0 * Reals(part);
    std::copy(values.begin(), values.end(), part.begin());
    return {x.var.set(ours, update.var), x.values};
  }

  /// Results that are not exact, or whose shape depends on the data, and so are not built upon.
  void finish(const Twin& y) {
    if (y.rank() == 0 || y.values.size() == 0) return;
    const Var x = y.var.astype<float>();
    std::vector<double> positive;
    std::ranges::copy_if(y.values, std::back_inserter(positive), [](double v) { return v > 0; });
    switch (below(4)) {
    case 0: return expectations.push_back({x[x > 0], positive});
    case 1: return expect(x.argmax(), double(std::ranges::max_element(y.values) - y.values.begin()));
    case 2: return expect(x.mean(0), folded(y.values, 0, std::plus(), 0) / double(y.values.shape(0)));
    default:
      return expect(
          exp(tanh(x / 7)) + sqrt(log(x * x + 2)),
          each([](double a) { return std::exp(std::tanh(a / 7)) + std::sqrt(std::log(a * a + 2)); }, y.values));
    }
  }

  std::mt19937 random_;
  std::vector<Twin> pool_;
};

} // namespace

TEST_CASE("random expressions agree with xtensor") {
  const unsigned seed = GENERATE(range(0U, 20U));
  CAPTURE(seed);
  Generator generator(seed);
  for (int i = 0; i < 40; ++i) generator.step();
  test::check_all_ways(generator.expectations, generator.feeds,
                       {.saving = {.opset = 18 + seed % 6}, .compiled = seed < 2});
}
