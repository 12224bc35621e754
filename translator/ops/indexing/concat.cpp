#include "ops/indexing/concat.hpp"

namespace ingot::translator {

std::vector<Type> Concat::infer(const std::vector<Type>& inputs) const {
  Type result = inputs[0];
  for (size_t i = 1; i < inputs.size(); ++i) result.shape[axis] = result.shape[axis] + inputs[i].shape[axis];
  return {result};
}

void Concat::evaluate(Evaluation& evaluation) const {
  Tensor& result = evaluation.outputs[0];
  const int64_t rows = element_count(result.type().shape, 0, axis).value();
  int64_t written = 0;
  for (int64_t row = 0; row < rows; ++row) {
    for (const Tensor& part : evaluation.inputs) {
      const int64_t run = part.count() / rows;
      result.copy_elements(written, part, row * run, run);
      written += run;
    }
  }
}

} // namespace ingot::translator
