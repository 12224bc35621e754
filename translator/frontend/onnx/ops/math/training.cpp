// The losses and the optimisers.
#include "frontend/onnx/call.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/reduction/softmax.hpp"

namespace ingot::translator {
namespace {

Value negative_log_likelihood(const Call& c, Value log_probabilities) {
  Value targets = cast(c[1], DType::i64);
  Value weights = full(c.graph(), targets.shape(), 1, log_probabilities.dtype());
  Value ignored;
  if (c.has("ignore_index")) {
    ignored = equal(targets, c.constant(Tensor::of_integers({c.integer("ignore_index")}).reshaped({})));
    targets = where(ignored, 0, targets);
  }
  const auto unless_ignored = [&](Value x) { return ignored ? where(ignored, 0, x) : x; };

  Value losses = -squeeze(gather_elements(log_probabilities, unsqueeze(targets, {1}), 1), {1});
  if (c.has_input(2)) {
    weights = gather(c[2], targets, 0);
    losses = losses * weights;
  }
  losses = unless_ignored(losses);

  const std::string reduction = c.choice("reduction", {"none", "sum", "mean"});
  const auto total = [](Value x) { return reduce(x, Fold::sum, axis_range(0, x.rank()), KeepDims::no); };
  if (reduction == "none") return losses;
  if (reduction == "sum") return total(losses);
  return total(losses) / total(unless_ignored(weights));
}

/// What an optimiser has of one tensor.
struct Update {
  Value rate;
  Value step; ///< How many updates came before.
  Value weights;
  Value gradient; ///< With that of the regularisation.
  Values moments;
};

/// The operands are a rate, a step and then lists: the tensors, their gradients, and each of their moments. `rule`
/// gives one tensor's new weights and moments.
void add_optimizer(Operators& ops, const std::string& name, size_t moments,
                   Values (*rule)(const Call&, const Update&)) {
  ops.add(name, since(1, "ai.onnx.preview.training"), [moments, rule](Call& c) {
    const size_t lists = 2 + moments;
    const size_t tensors = (std::max<size_t>(c.input_count(), 2) - 2) / lists;
    if (c.input_count() != 2 + tensors * lists)
      fail("expected 2 inputs and {} for each tensor, but there are {}", lists, c.input_count());

    Values results(tensors * (1 + moments));
    for (size_t i = 0; i < tensors; ++i) {
      const auto operand = [&](size_t list) { return c[2 + list * tensors + i]; };
      const Value x = operand(0);
      Update update{cast(c[0], x.dtype()), cast(c[1], x.dtype()), x, x * c.real("norm_coefficient") + operand(1), {}};
      for (size_t list = 2; list < lists; ++list) update.moments.push_back(operand(list));
      for (size_t list = 0; const Value result : rule(c, update)) results[list++ * tensors + i] = result;
    }
    return results;
  });
}

Values adagrad(const Call& c, const Update& u) {
  const Value rate = u.rate / (1 + u.step * c.real("decay_factor"));
  const Value squares = u.moments[0] + u.gradient * u.gradient;
  return {u.weights - rate * u.gradient / (sqrt(squares) + c.real("epsilon")), squares};
}

Values adam(const Call& c, const Update& u) {
  const double alpha = c.real("alpha");
  const double beta = c.real("beta");
  const Value mean = alpha * u.moments[0] + (1 - alpha) * u.gradient;
  const Value squares = beta * u.moments[1] + (1 - beta) * (u.gradient * u.gradient);
  const auto filled = [&](double decay) { return 1 - elementwise(MapOp::pow, {decay, cast(u.step, DType::f64)}); };
  const Value rate = where(u.step > 0, u.rate * cast(sqrt(filled(beta)) / filled(alpha), u.rate.dtype()), u.rate);
  const Value moved = u.weights - rate * (mean / (sqrt(squares) + c.real("epsilon")));
  return {moved * (1 - c.real("norm_coefficient_post")), mean, squares};
}

Values momentum(const Call& c, const Update& u) {
  const std::string mode = c.choice("mode", {"standard", "nesterov"});
  const double alpha = c.real("alpha");
  const Value velocity = alpha * u.moments[0] + where(u.step > 0, u.gradient * c.real("beta"), u.gradient);
  return {u.weights - u.rate * (mode == "standard" ? velocity : u.gradient + alpha * velocity), velocity};
}

} // namespace

void add_training_ops(Operators& ops) {
  ops.add("NegativeLogLikelihoodLoss", since(12), [](Call& c) { return negative_log_likelihood(c, c[0]); });
  ops.add("SoftmaxCrossEntropyLoss", since(12), [](Call& c) {
    const Value log_probabilities = log_softmax(c[0], 1);
    return Values{negative_log_likelihood(c, log_probabilities), log_probabilities};
  });
  add_optimizer(ops, "Adagrad", 1, adagrad);
  add_optimizer(ops, "Adam", 2, adam);
  add_optimizer(ops, "Momentum", 1, momentum);
}

} // namespace ingot::translator
