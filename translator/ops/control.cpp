#include "ops/control.hpp"

#include "ir/evaluator.hpp"

namespace ingot::translator {

std::vector<Type> Branch::infer(const std::vector<Type>& /*inputs*/) const {
  std::vector<Type> types;
  for (const Value output : arms[0]->outputs()) types.push_back(output.type());
  return types;
}

std::optional<size_t> Branch::overwriting_output(const Node& /*node*/, size_t index) const {
  for (size_t arm = 0; arm < 2; ++arm) {
    for (const Carried pair : arms[arm]->carried) {
      if (first_input(arm) + pair.input == index) return pair.output;
    }
  }
  return std::nullopt;
}

void Branch::evaluate(Evaluation& evaluation) const {
  const size_t arm = evaluation.inputs[0].integer(0) != 0 ? 0 : 1;
  const auto first = evaluation.inputs.begin() + int64_t(first_input(arm));
  const std::vector<Tensor> inputs(first, first + std::ssize(arms[arm]->inputs()));
  evaluation.outputs = translator::evaluate(*arms[arm], inputs, evaluation.bindings);
}

std::vector<Type> Loop::infer(const std::vector<Type>& /*inputs*/) const {
  std::vector<Type> types;
  for (const Value output : body->outputs()) {
    Shape& shape = types.emplace_back(output.type()).shape;
    if (types.size() > carried()) shape.insert(shape.begin(), trips);
  }
  if (is_conditional) types.push_back({DType::i64, {}});
  return types;
}

void Loop::evaluate(Evaluation& evaluation) const {
  std::vector<Tensor>& inputs = evaluation.inputs;
  const int64_t most = trips.evaluate(evaluation.bindings);
  int64_t pass = 0;
  for (; pass < most && (!is_conditional || inputs[carried() - 1].integer(0) != 0); ++pass) {
    evaluation.bindings[counter->name] = pass;
    const std::vector<Tensor> results = translator::evaluate(*body, inputs, evaluation.bindings);
    std::copy_n(results.begin(), carried(), inputs.begin());
    for (size_t i = carried(); i < results.size(); ++i) {
      evaluation.outputs[i].copy_elements(pass * results[i].count(), results[i], 0, results[i].count());
    }
  }
  std::copy_n(inputs.begin(), carried(), evaluation.outputs.begin());
  if (is_conditional) evaluation.outputs.back().set_integer(0, pass);
}

} // namespace ingot::translator
