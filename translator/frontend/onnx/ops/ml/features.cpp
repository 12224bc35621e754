// The scalers and encoders of ai.onnx.ml.
#include <algorithm>
#include <cmath>

#include "frontend/onnx/extra_ports.hpp"
#include "frontend/onnx/ops/ml/keys.hpp"
#include "frontend/onnx/ops/ml/scores.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/indexing/pad.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {
namespace {

Value scaler(const Call& c) {
  Value x = cast(c[0], c[0].dtype() == DType::f64 ? DType::f64 : DType::f32);
  const auto list = [&](const std::string& name) {
    const Tensor values = Tensor::of_reals(c.reals(name), x.dtype());
    return c.constant(values.count() == 1 ? values.reshaped({}) : values);
  };
  if (c.has("offset")) x = x - list("offset");
  if (c.has("scale")) x = x * list("scale");
  return cast(x, DType::f32);
}

Value normalizer(const Call& c) {
  const Value x = cast(c[0], DType::f32);
  const std::string norm = c.choice("norm", {"MAX", "L1", "L2"});
  const Value size = norm == "MAX"  ? reduce(x, Fold::max, {-1})
                     : norm == "L1" ? reduce(abs(x), Fold::sum, {-1})
                                    : sqrt(reduce(x, Fold::sum_of_squares, {-1}));
  return x / where(equal(size, 0), 1, size);
}

Value imputer(const Call& c) {
  const Value x = c[0];
  const Tensor values = typed_list(c, "imputed_value");
  const Value imputed = cast(c.constant(values.count() == 1 ? values.reshaped({}) : values), x.dtype());
  c.ignore({is_float(x.dtype()) ? "replaced_value_int64" : "replaced_value_float"});
  if (!is_float(x.dtype())) {
    const Value replaced = c.constant(Tensor::of_integers({c.integer("replaced_value_int64")}, x.dtype()).reshaped({}));
    return where(equal(x, replaced), imputed, x);
  }
  const double replaced = c.real("replaced_value_float");
  return where(std::isnan(replaced) ? elementwise(MapOp::is_nan, {x}) : equal(x, replaced), imputed, x);
}

Value binarizer(const Call& c) {
  const Value x = is_float(c[0].dtype()) ? c[0] : cast(c[0], DType::f64);
  return cast(x > c.real("threshold"), c[0].dtype());
}

Value feature_vectorizer(const Call& c) {
  const Ints widths = c.integers("inputdimensions");
  if (widths.size() != c.input_count())
    fail("there are {} inputdimensions for {} inputs", widths.size(), c.input_count());
  Values parts;
  for (size_t i = 0; i < widths.size(); ++i) {
    const Value x = with_rank(c[i], std::max<int64_t>(c[i].rank(), 2));
    const Value rows = reshape(cast(x, DType::f32), {x.dim(0), element_count(x.shape(), 1, x.rank())});
    parts.push_back(pad(rows, {0, 0}, {0, widths[i] - rows.dim(1)}));
  }
  return concat(parts, 1);
}

Tensor followed_by(const Tensor& list, const Tensor& last) {
  if (last.count() != 1 || last.dtype() != list.dtype())
    fail("the default is {}, but one {} is needed", to_string(last.type()), to_string(list.dtype()));
  Tensor all(list.dtype(), {list.count() + 1});
  all.copy_elements(0, list, 0, list.count());
  all.copy_elements(list.count(), last, 0);
  return all;
}

Keys reversed(Keys keys) {
  keys.held = keys.held.strided_copy(keys.held.sizes(), {-1}, keys.held.count() - 1);
  std::ranges::reverse(keys.positions);
  return keys;
}

Value encode(const Call& c, const Keys& keys, const Tensor& values) {
  const DType dtype = values.dtype();
  c.ignore({"default_string", "default_float", "default_int64"}); // Only that of the values' type counts.
  const Tensor fallback = c.has("default_tensor")  ? c.tensor("default_tensor")
                          : dtype == DType::string ? Tensor::of_strings({c.string("default_string")})
                          : is_float(dtype)        ? Tensor::of_reals({c.real("default_float")}, dtype)
                                                   : Tensor::of_integers({c.integer("default_int64")}, dtype);
  return look_up(c[0], keys, followed_by(values, fallback));
}

/// Strings become integers, and integers strings.
Value encode_either_way(const Call& c, const std::vector<std::string>& strings, const Ints& integers) {
  const Tensor numbers = Tensor::of_integers(integers);
  return c[0].dtype() == DType::string ? encode(c, Keys(strings), numbers)
                                       : encode(c, Keys(numbers), Tensor::of_strings(strings));
}

Value one_hot_encoder(const Call& c) {
  const Keys categories = read_keys(c, "cats");
  const int64_t count = categories.count;
  const Value x = is_float(c[0].dtype()) ? cast(c[0], DType::i64) : c[0];
  const Value positions = position_among(x, categories);
  if (!c.flag("zeros")) require_all(positions < static_cast<double>(count), "a value is none of the categories");
  return cast(equal(unsqueeze(positions, {-1}), iota(c.graph(), count)), DType::f32);
}

/// The maps stay a tensor, with a column for each label.
Value zip_map(const Call& c) {
  const Tensor labels = typed_list(c, "classlabels");
  const Value scores = feature_rows(c);
  if (scores.dim(1) != labels.count()) fail("there are {} labels for {}", labels.count(), to_string(scores.type()));
  label_columns(c, scores, labels);
  return scores;
}

} // namespace

void add_features_ops(Operators& ops) {
  ops.add("Scaler", machine_learning(), scaler);
  ops.add("Normalizer", machine_learning(), normalizer);
  ops.add("Imputer", machine_learning(), imputer);
  ops.add("Binarizer", machine_learning(), binarizer);
  ops.add("FeatureVectorizer", machine_learning(), feature_vectorizer);
  ops.add("ArrayFeatureExtractor", machine_learning(), [](Call& c) {
    return gather(with_rank(c[0], std::max<int64_t>(c[0].rank(), 2)), reshape(c[1], {element_count(c[1].shape())}), -1);
  });

  ops.add("ZipMap", machine_learning(), zip_map);
  ops.add("OneHotEncoder", machine_learning(), one_hot_encoder);
  ops.add("CategoryMapper", machine_learning(),
          [](Call& c) { return encode_either_way(c, c.strings("cats_strings"), c.integers("cats_int64s")); });
  ops.add("LabelEncoder", machine_learning(1), [](Call& c) {
    const std::vector<std::string> classes = c.strings("classes_strings");
    return encode_either_way(c, classes, axis_range(0, std::ssize(classes)));
  });
  ops.add("LabelEncoder", machine_learning(2),
          [](Call& c) { return encode(c, read_keys(c, "keys"), typed_list(c, "values")); });
  // Of equal keys, the last now wins.
  ops.add("LabelEncoder", machine_learning(4),
          [](Call& c) { return encode(c, reversed(read_keys(c, "keys")), typed_list(c, "values")); });
}

} // namespace ingot::translator
