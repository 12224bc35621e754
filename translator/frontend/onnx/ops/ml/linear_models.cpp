// Linear models and support vector machines, as matrix products.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontend/onnx/ops/ml/scores.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/named_op.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {
namespace {

int64_t length_of(const Call& c, const std::string& list) { return std::ssize(c.reals(list, std::vector<double>{})); }

Value times_transposed(Value x, Value rows) { return matmul(x, transpose(rows, {1, 0})); }

/// The features times `outputs` rows of coefficients.
Value linear_map(const Call& c, int64_t outputs) {
  if (outputs < 1) fail("a linear model needs at least one output");
  const int64_t features = length_of(c, "coefficients") / outputs;
  return times_transposed(feature_rows(c), real_constant(c, "coefficients", {outputs, features}));
}

Value affine_map(const Call& c, int64_t outputs) {
  const Value scores = linear_map(c, outputs);
  return length_of(c, "intercepts") > 0 ? scores + real_constant(c, "intercepts", {outputs}) : scores;
}

Values linear_classifier(const Call& c) {
  c.ignore({"multi_class"}); // It tells how the model was trained; post_transform says what follows from that.
  const int64_t outputs = length_of(c, "coefficients") / std::max<int64_t>(feature_rows(c).dim(1).value(), 1);
  const Value scores = affine_map(c, outputs);
  return outputs == 1 && typed_list(c, "classlabels").count() == 2 ? classify_binary(c, scores, 0, 1)
                                                                   : classify(c, scores);
}

/// e^(-gamma |x - v|^2) through a matrix product, whose terms cancel by as much as the vectors are far from the origin.
/// So that moves to their centre, and where it is not enough, doubles take over.
Value radial_basis(Value x, Value vectors, double gamma) {
  constexpr double largest_float_exponent = 30;
  const Value centre = reduce(vectors, Fold::mean, {0});
  const Tensor* spread = reduce(reduce(vectors - centre, Fold::sum_of_squares, {1}), Fold::max, {0}).constant();
  const DType dtype = spread != nullptr && gamma * spread->real(0) <= largest_float_exponent ? DType::f32 : DType::f64;
  x = cast(x, dtype) - cast(centre, dtype);
  vectors = cast(vectors, dtype) - cast(centre, dtype);
  const Value exponent =
      times_transposed(x, vectors * (2 * gamma)) + reduce(vectors, Fold::sum_of_squares, {1}, KeepDims::no) * -gamma;
  return exp(cast(exponent - reduce(x, Fold::sum_of_squares, {1}) * gamma, DType::f32));
}

/// The kernel function of each row and each of `vectors` [vectors, features].
Value similarities(const Call& c, Value vectors) {
  const std::string kernel = c.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  std::vector<double> parameters = c.reals("kernel_params", std::vector<double>{});
  parameters.resize(3);
  const double gamma = parameters[0];
  if (kernel == "RBF") return radial_basis(feature_rows(c), vectors, gamma);
  if (kernel == "LINEAR") return times_transposed(feature_rows(c), vectors);
  const Value products = times_transposed(feature_rows(c), vectors) * gamma + parameters[1];
  return kernel == "POLY" ? pow(products, parameters[2]) : tanh(products);
}

Value support_vectors(const Call& c, int64_t count) {
  return real_constant(c, "support_vectors", {count, length_of(c, "support_vectors") / count});
}

/// Without support vectors, the coefficients are a linear model's and no kernel applies.
Value linear_svm(const Call& c, int64_t outputs) {
  c.ignore({"kernel_type", "kernel_params"});
  return linear_map(c, outputs);
}

Value svm_regressor(const Call& c) {
  const int64_t count = c.integer("n_supports");
  const Value sum =
      count > 0 ? matmul(similarities(c, support_vectors(c, count)), real_constant(c, "coefficients", {count, 1}))
                : linear_svm(c, 1);
  const Value score = sum + real_constant(c, "rho", {1});
  if (c.flag("one_class")) return cast(score > 0, DType::f32) * 2 - 1;
  return transform_scores(score, c.string("post_transform"));
}

std::vector<std::pair<int64_t, int64_t>> pairs_of(int64_t classes) {
  std::vector<std::pair<int64_t, int64_t>> pairs;
  for (int64_t first = 0; first < classes; ++first) {
    for (int64_t second = first + 1; second < classes; ++second) pairs.emplace_back(first, second);
  }
  return pairs;
}

/// The decision value [rows, pairs] of each pair of classes. A class's vectors have one coefficient for each rival, so
/// with all classes padded to one size this is a batch of products.
Value pair_decisions(const Call& c, const Ints& class_sizes) {
  const int64_t classes = std::ssize(class_sizes);
  const int64_t most = std::ranges::max(class_sizes);
  const int64_t count = std::accumulate(class_sizes.begin(), class_sizes.end(), int64_t{0});
  const Value all_vectors = support_vectors(c, count);
  const Value all_coefficients = transpose(real_constant(c, "coefficients", {classes - 1, count}), {1, 0});
  Ints picks;
  std::vector<double> is_real;
  for (int64_t first = 0; const int64_t size : class_sizes) {
    for (int64_t i = 0; i < most; ++i) {
      picks.push_back(i < size ? first + i : 0);
      is_real.push_back(i < size ? 1 : 0);
    }
    first += size;
  }
  const Value order = c.constant(Tensor::of_integers(picks));
  const Value coefficients = gather(all_coefficients, order, 0) * unsqueeze(c.constant(Tensor::of_reals(is_real)), {1});
  const Value kernel = similarities(c, gather(all_vectors, order, 0));

  const Dim& rows = kernel.dim(0);
  const Value by_class = transpose(reshape(kernel, {rows, classes, most}), {1, 0, 2});
  const Value products = matmul(by_class, reshape(coefficients, {classes, most, classes - 1}));
  const Value shares = reshape(transpose(products, {1, 0, 2}), {rows, classes * (classes - 1)});
  Ints of_first;
  Ints of_second;
  for (const auto& [first, second] : pairs_of(classes)) {
    of_first.push_back(first * (classes - 1) + second - 1);
    of_second.push_back(second * (classes - 1) + first);
  }
  return gather(shares, c.constant(Tensor::of_integers(of_first)), 1) +
         gather(shares, c.constant(Tensor::of_integers(of_second)), 1) +
         real_constant(c, "rho", {std::ssize(of_first)});
}

/// How many of its pairs each class wins. The second of a pair wins unless the first does.
Value votes(Value decisions, int64_t classes) {
  Tensor moves(DType::f32, {decisions.dim(1).value(), classes});
  for (int64_t pair = 0; const auto& [first, second] : pairs_of(classes)) {
    moves.set_real(pair * classes + first, 1);
    moves.set_real(pair++ * classes + second, -1);
  }
  Graph& graph = decisions.graph();
  return matmul(cast(decisions > 0, DType::f32), graph.add_constant(moves)) +
         graph.add_constant(Tensor::of_integers(axis_range(0, classes), DType::f32));
}

/// The second method of Wu, Lin and Weng, where `beats[i][j]` is the chance that class i beats j. It takes LIBSVM's
/// steps and stops where LIBSVM does, since the probabilities that users compare with come from there.
std::vector<double> coupled_probabilities(const std::vector<std::vector<double>>& beats) {
  constexpr int most_sweeps = 100;
  const size_t classes = beats.size();
  std::vector<double> p(classes, 1 / static_cast<double>(classes));
  const auto gradient = [&](size_t i) {
    double sum = 0;
    for (size_t j = 0; j < classes; ++j) sum += beats[j][i] * (beats[j][i] * p[i] - beats[i][j] * p[j]);
    return sum;
  };
  // At the minimum, every gradient equals their mean under p.
  const auto residuals = [&] {
    std::vector<double> result(classes);
    for (size_t i = 0; i < classes; ++i) result[i] = gradient(i);
    const double mean = std::inner_product(p.begin(), p.end(), result.begin(), 0.0);
    for (double& residual : result) residual -= mean;
    return result;
  };
  const auto is_large = [&](double residual) { return std::abs(residual) >= 0.005 / static_cast<double>(classes); };

  for (int sweep = 0; sweep < most_sweeps && std::ranges::any_of(residuals(), is_large); ++sweep) {
    for (size_t i = 0; i < classes; ++i) {
      double curvature = 0;
      for (size_t j = 0; j < classes; ++j) curvature += beats[j][i] * beats[j][i];
      p[i] -= residuals()[i] / curvature;
      const double total = std::accumulate(p.begin(), p.end(), 0.0);
      for (double& share : p) share /= total;
    }
  }
  return p;
}

void evaluate_pairwise_probabilities(Evaluation& e) {
  const int64_t classes = e.outputs[0].sizes()[1];
  std::vector beats(classes, std::vector<double>(classes));
  for (int64_t read = 0, written = 0; written < e.outputs[0].count();) {
    for (const auto& [first, second] : pairs_of(classes)) {
      beats[first][second] = e.inputs[0].real(read++);
      beats[second][first] = 1 - beats[first][second];
    }
    for (const double probability : coupled_probabilities(beats)) e.outputs[0].set_real(written++, probability);
  }
}

Value class_probabilities(const Call& c, Value decisions, int64_t classes) {
  constexpr double least = 1e-7;
  const Ints pairs{decisions.dim(1).value()};
  const Value wins = sigmoid(-(decisions * real_constant(c, "prob_a", pairs) + real_constant(c, "prob_b", pairs)));
  return add_operation({.name = "pairwise_probabilities",
                        .results = {{DType::f32, {wins.dim(0), classes}}},
                        .evaluator = evaluate_pairwise_probabilities,
                        .scratch = classes * (classes + 1) * byte_size(DType::f32)},
                       {clamp(wins, least, 1 - least)})[0];
}

Values svm_classifier(const Call& c) {
  const Tensor labels = typed_list(c, "classlabels");
  const int64_t classes = labels.count();
  const Ints class_sizes = c.integers("vectors_per_class", Ints{});
  if (std::ranges::all_of(class_sizes, [](int64_t size) { return size == 0; }))
    return classify(c, linear_svm(c, classes) + slice_range(c.constant(Tensor::of_reals(c.reals("rho"))), 0, 0, 1));
  const int64_t most = length_of(c, "coefficients");
  if (classes < 2 || std::ssize(class_sizes) != classes ||
      std::ranges::any_of(class_sizes, [&](int64_t size) { return size < 0 || size > most; })) {
    fail("'vectors_per_class' is {}, which does not fit {} classes", to_string(class_sizes), classes);
  }

  const Value decisions = pair_decisions(c, class_sizes);
  const Value scores = length_of(c, "prob_a") > 0 ? class_probabilities(c, decisions, classes)
                       : classes == 2             ? decisions * c.constant(Tensor::of_reals({-1, 1}))
                                                  : decisions;
  return {best_label(votes(decisions, classes), labels), transform_scores(scores, c.string("post_transform"))};
}

Value distances(const Call& c) {
  const std::string metric = c.choice("metric", {"sqeuclidean", "euclidean"}, "sqeuclidean");
  const Value lengths = reduce(c[0], Fold::sum_of_squares, {1}) + reduce(c[1], Fold::sum_of_squares, {1}, KeepDims::no);
  const Value squared = relu(lengths - 2 * times_transposed(c[0], c[1]));
  return metric == "euclidean" ? sqrt(squared) : squared;
}

} // namespace

void add_linear_models_ops(Operators& ops) {
  ops.add("LinearRegressor", machine_learning(),
          [](Call& c) { return transform_scores(affine_map(c, c.integer("targets")), c.string("post_transform")); });
  ops.add("LinearClassifier", machine_learning(), linear_classifier);
  ops.add("SVMRegressor", machine_learning(), svm_regressor);
  ops.add("SVMClassifier", machine_learning(), svm_classifier);
  ops.add("CDist", microsoft(), distances);
}

} // namespace ingot::translator
