#include "ops/dense/attention.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ingot/kernels/dense/attention_layout.hpp"
#include "ir/builder.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/reduction/reduction_axes.hpp"

namespace ingot::translator {
namespace {

/// The matrix of an operand at one position of the leading axes.
class Matrix {
public:
  Matrix(const Tensor& tensor, const Ints& position) : strides_(dense_strides(tensor.sizes())) {
    for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
      if (tensor.sizes()[axis] == 1) strides_[axis] = 0;
    }
    data_ = tensor.elements<float>().data() +
            std::inner_product(position.begin(), position.end(), strides_.begin(), int64_t{0});
  }
  double operator()(int64_t row, int64_t column) const {
    return data_[row * strides_.end()[-2] + column * strides_.back()];
  }

private:
  Ints strides_;
  const float* data_;
};

/// Turns scores into weights.
void to_weights(std::vector<double>& scores, ZeroFor zeros, bool sees_a_key) {
  double peak = -HUGE_VAL;
  for (const double score : scores) peak = score > peak || std::isnan(score) ? score : peak;
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - peak);
  const bool gets_zeros = zeros == ZeroFor::any_nan
                              ? std::isnan(total)
                              : zeros == ZeroFor::fully_masked && (!sees_a_key || peak == -HUGE_VAL);
  for (double& score : scores) score = gets_zeros ? 0 : score / total;
}

std::string to_string(const Band& band) {
  return text(" band={}..{} {} {}", band.first ? to_string(*band.first) : "", to_string(band.last),
              band.hiding == Hiding::add ? "adds" : "puts", static_cast<float>(band.filler));
}

/// `x` under `shape`, except that its axes of one element stay so.
Value align(Value x, Shape shape) {
  x = with_rank(x, std::ssize(shape));
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (x.dim(axis) == 1) shape[axis] = 1;
  }
  return expand(x, shape);
}

} // namespace

std::string Attention::attributes() const {
  static constexpr std::array zeros{"", " zeros=masked", " zeros=nan"};
  return text("scale={}{}{}{} query_axis={}", static_cast<float>(options.scale), has_cover ? " covered" : "",
              options.band ? to_string(*options.band) : "", zeros[static_cast<size_t>(options.zeros)], query_axis);
}

bool Attention::can_fold() const {
  return !options.band || (options.band->last.is_constant() && options.band->first.value_or(0).is_constant());
}

Ints Attention::heads_first(int64_t rank) const {
  Ints order = axis_range(0, rank);
  std::rotate(order.begin() + query_axis, order.begin() + query_axis + 1, order.end() - 1);
  return order;
}

std::vector<Type> Attention::infer(const std::vector<Type>& inputs) const {
  Shape shape = inputs[0].shape;
  shape.back() = inputs[2].shape.back();
  return {{DType::f32, permute(shape, inverse(heads_first(std::ssize(shape))))}};
}

void Attention::evaluate(Evaluation& evaluation) const {
  std::vector<Tensor>& inputs = evaluation.inputs;
  for (Tensor& input : inputs) {
    if (input.dtype() != DType::f32) input = Tensor::of_reals(to_reals(input)).reshaped(input.sizes());
  }
  Tensor& result = evaluation.outputs[0];
  if (result.count() == 0) return;
  const Ints& sizes = inputs[0].sizes();
  const Ints heads(sizes.begin(), sizes.end() - 2);
  const Ints strides = permute(dense_strides(result.sizes()), heads_first(result.rank()));
  const int64_t key_count = inputs[1].sizes().end()[-2];
  const Band band = options.band.value_or(Band{.last = key_count});
  const int64_t first = band.first ? band.first->evaluate(evaluation.bindings) : INT64_MIN;
  const int64_t last = band.last.evaluate(evaluation.bindings);

  Ints head(heads.size());
  do {
    const Matrix queries(inputs[0], head), keys(inputs[1], head), values(inputs[2], head);
    const Matrix bias(inputs[has_bias ? 3 : 0], head), cover(inputs.back(), head);
    const auto masked = [&](double score, int64_t query, int64_t key) {
      if (has_cover && cover(query, key) != 0) score = cover(query, key);
      if (has_bias) score += bias(query, key);
      if (key - query < first || key - query > last) score = band.filler + (band.hiding == Hiding::add ? score : 0);
      return static_cast<float>(score);
    };
    const int64_t start = std::inner_product(head.begin(), head.end(), strides.begin(), int64_t{0});
    for (int64_t query = 0; query < sizes.end()[-2]; ++query) {
      std::vector<double> scores(key_count);
      bool sees_a_key = false;
      for (int64_t key = 0; key < key_count; ++key) {
        for (int64_t i = 0; i < sizes.back(); ++i) scores[key] += queries(query, i) * keys(key, i);
        scores[key] = masked(scores[key] * options.scale, query, key);
        sees_a_key = sees_a_key || masked(0, query, key) != -HUGE_VALF;
      }
      to_weights(scores, options.zeros, sees_a_key);
      for (int64_t column = 0; column < result.sizes().back(); ++column) {
        double sum = 0;
        for (int64_t key = 0; key < std::ssize(scores); ++key) sum += scores[key] * values(key, column);
        result.set_real(start + query * strides.end()[-2] + column, sum);
      }
    }
  } while (advance(head, heads));
}

Dim Attention::multiply_adds(const Node& node) const {
  const Value queries = node.inputs[0];
  const Value values = node.inputs[2];
  return element_count(queries.shape(), 0, queries.rank() - 1) * values.dim(-2) * (queries.dim(-1) + values.dim(-1));
}

bool Attention::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  // Each block of queries passes over all keys and values. Many of them, a page apart, stay in no cache.
  constexpr int64_t many = 512;
  const bool is_spread =
      layout.strides.end()[-2].lower() > layout.shape.back().upper() && std::ranges::count(layout.strides, Dim(0)) == 0;
  if ((index == 1 || index == 2) && is_spread && node.inputs[0].dim(-2).lower() >= many &&
      layout.shape.end()[-2].lower() >= many)
    return false;
  return layout.has_unit_inner_stride() || layout.strides.back() == 0 || layout.strides.end()[-2] == 1;
}

bool Attention::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return suits_vectors(layout);
}

int64_t Attention::tasks(const Node& node) const { return attention_tasks(multiply_adds(node).upper(), 8); }

int64_t Attention::scratch_bytes(const Node& node) const {
  const Value values = node.inputs[2];
  const Value queries = node.inputs[0];
  const bool may_group =
      queries.rank() > 2 && queries.dim(-3).is_constant() && (!queries.dim(-2).is_constant() || queries.dim(-2) == 1);
  const AttentionNeeds needs{Index{has_bias} + Index{has_cover},
                             may_group ? attention_group(queries.dim(-3).value()) : 1,
                             node.inputs[1].dtype() != DType::f32 || values.dtype() != DType::f32};
  const int64_t floats = attention_scratch(node.inputs[0].dim(-2).upper(), values.dim(-2).upper(),
                                           node.inputs[0].dim(-1).upper(), values.dim(-1).upper(), needs);
  return tasks(node) * floats * byte_size(DType::f32);
}

Value attention(Value queries, Value keys, Value values, const Masks& masks, const AttentionOptions& options) {
  std::vector<Shape> leading;
  for (const Value operand : {queries, keys, values, masks.bias, masks.cover}) {
    if (!operand) continue;
    if (operand.dtype() != DType::f32) fail("attention needs float32 operands, not {}", to_string(operand.type()));
    leading.emplace_back(operand.shape().begin(), operand.shape().end() - std::min<int64_t>(operand.rank(), 2));
  }
  const Shape heads = broadcast_shapes(leading);
  const auto matrices = [&](const Dim& rows, const Dim& columns) {
    Shape shape = heads;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const auto fit = [&](Value x, const Dim& rows, const Dim& columns) {
    Shape shape = x.shape();
    shape.end()[-2] = rows;
    shape.back() = columns;
    return align(conform(x, shape), matrices(rows, columns));
  };

  Values inputs{expand(queries, matrices(queries.dim(-2), queries.dim(-1))), fit(keys, keys.dim(-2), queries.dim(-1)),
                fit(values, keys.dim(-2), values.dim(-1))};
  for (const Value mask : {masks.bias, masks.cover}) {
    if (mask) inputs.push_back(align(mask, matrices(queries.dim(-2), keys.dim(-2))));
  }
  Attention primitive(options, heads.size() >= 2 ? 1 : 0);
  primitive.has_bias = static_cast<bool>(masks.bias);
  primitive.has_cover = static_cast<bool>(masks.cover);
  return transpose(queries.graph().add(primitive, inputs)[0], primitive.heads_first(inputs[0].rank()));
}

} // namespace ingot::translator
