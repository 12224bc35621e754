#include "ops/sizes.hpp"

#include "support/error.hpp"

namespace ingot::translator {

std::string Sizes::attributes() const { return to_string(Type{dtype, to_shape(extents)}) + " " + to_string(elements); }

std::vector<Type> Sizes::infer(const std::vector<Type>& /*inputs*/) const { return {{dtype, to_shape(extents)}}; }

void Sizes::evaluate(Evaluation& evaluation) const {
  for (int64_t i = 0; i < std::ssize(elements); ++i)
    evaluation.outputs[0].set_integer(i, elements[i].evaluate(evaluation.bindings));
}

bool Sizes::can_fold() const { return is_fixed(elements); }

std::string Measure::attributes() const { return text("{} in {}..{}", symbol->name, symbol->lower, symbol->upper); }

std::vector<Type> Measure::infer(const std::vector<Type>& inputs) const {
  if (inputs[0] != Type{DType::i64, {}}) fail("a size must be one int64, not {}", to_string(inputs[0]));
  return {};
}

void Measure::evaluate(Evaluation& evaluation) const {
  const int64_t value = evaluation.inputs[0].integer(0);
  if (value < symbol->lower || value > symbol->upper) fail(status, "{} does not hold for {}", attributes(), value);
  evaluation.bindings[symbol->name] = value;
}

std::string Check::attributes() const {
  return text("{} {} {}", to_string(left), relation == Relation::equal ? "==" : ">=", to_string(right));
}

void Check::evaluate(Evaluation& evaluation) const {
  const int64_t a = left.evaluate(evaluation.bindings);
  const int64_t b = right.evaluate(evaluation.bindings);
  if (relation == Relation::equal ? a != b : a < b) fail(status, "{} does not hold at these sizes", attributes());
}

} // namespace ingot::translator
