#include "ops/integer/integer_normalize.hpp"

#include <cmath>
#include <numeric>

#include "ops/dense/matmul.hpp"

namespace ingot::translator {

std::string IntegerNormalize::attributes() const {
  return text("{} zero {} epsilon {} to {}", kind == Norm::standard ? "standard" : "root mean square", zero, epsilon,
              to_string(result));
}

void IntegerNormalize::evaluate(Evaluation& evaluation) const {
  const std::vector<double> values = to_reals(evaluation.inputs[0]);
  const std::vector<double> gains = to_reals(evaluation.inputs[1]);
  const std::vector<double> biases = to_reals(evaluation.inputs[2]);
  const int64_t columns = std::ssize(gains);
  const auto count = static_cast<double>(columns);
  for (auto row = values.begin(); row != values.end(); row += columns) {
    const double center = kind == Norm::standard ? std::accumulate(row, row + columns, 0.0) / count : zero;
    double squares = 0;
    for (int64_t i = 0; i < columns; ++i) squares += (row[i] - center) * (row[i] - center);
    const double spread = std::sqrt(squares / count + epsilon);
    for (int64_t i = 0; i < columns; ++i) {
      evaluation.outputs[0].set_integer(row - values.begin() + i,
                                        result.quantize((row[i] - center) / spread * gains[i] + biases[i]));
    }
  }
}

} // namespace ingot::translator
