#include "ingot/kernels/dense/recurrent.hpp"
#include "array_support.hpp"

using namespace ingot;
using namespace test;
using simd::Vec;

namespace {

struct Sigmoid {
  Vec operator()(Vec x) const { return simd::sigmoid(x); }
};
struct Tanh {
  Vec operator()(Vec x) const { return simd::tanh(x); }
};

using Row = std::vector<double>;
double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// Column `column` of state * weights.
double product(const Row& state, const Floats<2>& weights, Index column) {
  double sum = 0;
  for (size_t i = 0; i < state.size(); ++i) sum += state[i] * weights(i, column);
  return sum;
}

constexpr Index steps = 4;
constexpr Index hidden_sizes[]{1, 3, 4, 8, 9, 16, 17, 35};

/// Two sequences; the second may end early.
struct Layer {
  Index hidden;
  Floats<3> projected, outputs;
  Floats<2> weights, first, last;
  std::vector<float> scratch;
  int32_t lengths[2] = {steps, steps};

  Layer(Index gates, Index units)
      : hidden(units), projected(random(steps, 2, gates * units)), outputs(filled(NAN, steps, 2, units)),
        weights(random(units, gates * units) * 0.5F), first(random(2, units)), last(filled(NAN, 2, units)),
        scratch(2 * (gates + 1) * units, NAN) {}

  template <class... Lengths> auto arguments(Direction direction, Lengths... given) {
    const auto sequence = [](Floats<3>& array) {
      return view(array.data(), dims(steps, 2_c, UpTo<140>{size(array, 2)}));
    };
    return recurrence(direction, sequence(projected), sequence(outputs), first.data(), last.data(), scratch.data(),
                      given...);
  }

  /// Compares with next(inputs, state, row, unit), the definition of one unit's new state.
  template <class Next> void check(Direction direction, Next next) const {
    Doubles<3> expected(outputs.shape(), 0.0);
    Doubles<2> final_state(last.shape());
    for (Index row = 0; row < 2; ++row) {
      Row state(&first(row, 0), &first(row, 0) + hidden);
      for (Index done = 0; done < lengths[row]; ++done) {
        const Index step = direction == Direction::forward ? done : lengths[row] - 1 - done;
        for (Index i = 0; i < hidden; ++i) expected(step, row, i) = next(&projected(step, row, 0), state, row, i);
        std::copy_n(&expected(step, row, 0), hidden, state.begin());
      }
      std::copy_n(state.begin(), hidden, &final_state(row, 0));
    }
    CHECK(misses(outputs, expected, 1e-5) == 0);
    CHECK(misses(last, final_state, 1e-5) == 0);
  }
};

} // namespace

TEST_CASE("rnn runs backwards over sequences of different lengths") {
  for (const Index hidden : hidden_sizes) {
    CAPTURE(hidden);
    Layer layer(1, hidden);
    const auto run = [&] {
      return rnn<Tanh>(Serial{}, layer.arguments(Direction::reverse, view<2>(layer.lengths)), view_of(layer.weights));
    };
    layer.lengths[1] = int32_t(hidden % steps);
    CHECK(run() == Status::ok);
    layer.check(Direction::reverse, [&](const float* x, const Row& state, Index, Index i) {
      return std::tanh(x[i] + product(state, layer.weights, i));
    });
    layer.lengths[1] = steps + 1;
    CHECK(run() == Status::invalid_value);
  }
}

TEST_CASE("gru resets before or after the product") {
  for (const Index hidden : hidden_sizes) {
    CAPTURE(hidden);
    Layer layer(3, hidden);
    const auto bias = random(3 * hidden);
    const auto gate = [&](const float* x, const Row& state, Index column, double extra) {
      return logistic(x[column] + product(state, layer.weights, column) + extra);
    };

    const auto columns = [&](Index start, Index count) {
      return view(&layer.weights(0, start), dims(hidden, count), dims(3 * hidden, 1_c));
    };
    CHECK(gru<Sigmoid, Tanh>(Serial{}, layer.arguments(Direction::forward), columns(0, 2 * hidden),
                             columns(2 * hidden, hidden)) == Status::ok);
    layer.check(Direction::forward, [&](const float* x, const Row& state, Index, Index i) {
      Row reset = state;
      for (Index j = 0; j < hidden; ++j) reset[j] *= gate(x, state, hidden + j, 0);
      const double candidate = std::tanh(x[2 * hidden + i] + product(reset, layer.weights, 2 * hidden + i));
      return std::lerp(candidate, state[i], gate(x, state, i, 0));
    });

    CHECK(gru_reset_after<Sigmoid, Tanh>(Serial{}, layer.arguments(Direction::forward), view_of(layer.weights),
                                         view_of(bias)) == Status::ok);
    layer.check(Direction::forward, [&](const float* x, const Row& state, Index, Index i) {
      const double linear = product(state, layer.weights, 2 * hidden + i) + bias(2 * hidden + i);
      const double candidate = std::tanh(x[2 * hidden + i] + gate(x, state, hidden + i, bias(hidden + i)) * linear);
      return std::lerp(candidate, state[i], gate(x, state, i, bias(i)));
    });
  }
}

TEST_CASE("lstm with peepholes updates its cell in place") {
  for (const Index hidden : hidden_sizes) {
    CAPTURE(hidden);
    Layer layer(4, hidden);
    const auto peepholes = random(3, hidden);
    auto cell = random(2, hidden);
    Doubles<2> expected_cell = cell;
    CHECK(lstm<Sigmoid, Tanh, Tanh>(Serial{}, layer.arguments(Direction::forward), view_of(layer.weights), cell.data(),
                                    cell.data(), view_of(peepholes)) == Status::ok);

    layer.check(Direction::forward, [&](const float* x, const Row& state, Index row, Index i) {
      const auto sum = [&](Index gate) {
        return x[gate * hidden + i] + product(state, layer.weights, gate * hidden + i);
      };
      double& memory = expected_cell(row, i);
      const auto gate = [&](Index index) { return logistic(sum(index) + peepholes(index, i) * memory); };
      memory = gate(2) * memory + gate(0) * std::tanh(sum(3));
      return gate(1) * std::tanh(memory);
    });
    CHECK(misses(cell, expected_cell, 1e-5) == 0);
  }
}

TEST_CASE("a decaying state goes to zero without passing through the denormals") {
  Layer layer(1, 4);
  layer.projected.fill(0);
  layer.weights.fill(1e-10F);
  layer.first.fill(1);
  CHECK(rnn<Tanh>(Serial{}, layer.arguments(Direction::reverse, view<2>(layer.lengths)), view_of(layer.weights)) ==
        Status::ok);
  CHECK(layer.outputs(1, 0, 0) > 0);
  CHECK(layer.last(0, 0) == 0);
}
