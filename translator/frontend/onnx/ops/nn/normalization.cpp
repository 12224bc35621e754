// The normalisations that take their statistics from the input.
#include <algorithm>

#include "frontend/onnx/call.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/reduction/normalize.hpp"
#include "ops/reduction/reduce.hpp"

namespace ingot::translator {
namespace {

Value scaled(Value x, Value scale, Value bias) {
  x = cast(x, scale.dtype()) * scale;
  return bias ? x + bias : x;
}

/// The normalised tensor, the mean and the reciprocal of the spread. The last two are dropped where nobody reads them.
Values with_statistics(Value x, int64_t first_axis, double epsilon, Norm kind, Value scale, Value bias) {
  const Ints axes = axis_range(first_axis == x.rank() ? first_axis : normalize_axis(first_axis, x.rank()), x.rank());
  const Value mean = reduce(x, Fold::mean, axes);
  const Value centred = kind == Norm::standard ? x - mean : x;
  const Value factor = 1 / sqrt(reduce(centred * centred, Fold::mean, axes) + epsilon);
  return {scaled(normalize(x, axes, epsilon, kind), scale, bias), cast(mean, DType::f32), cast(factor, DType::f32)};
}

Value per_channel(Value vector, int64_t rank) { return unsqueeze(vector, axis_range(1, rank - 1)); }

Value group_normalization(const Call& c) {
  const Value x = c[0];
  const int64_t groups = c.integer("num_groups");
  const int64_t channels = x.dim(1).value();
  if (groups <= 0 || channels % groups != 0) fail("{} channels cannot form {} groups", channels, groups);
  const Dim area = element_count(x.shape(), 2, x.rank());
  const int64_t members = channels / groups;
  // Opset 18 has one scale and bias for each group, and opset 21 for each channel.
  const auto grouped = [&](Value vector) { return reshape(vector, {groups, vector.dim(0) == groups ? 1 : members}); };

  // Convolutions around it are channels-last, which suits this too if a group fills vectors.
  if (members % 8 == 0 && x.rank() > 2) {
    const Value last = channels_last(x);
    const Value normal = normalize(reshape(last, {x.dim(0), area, groups, members}), {1, 3}, c.real("epsilon"));
    return channels_first(reshape(scaled(normal, grouped(c[1]), grouped(c[2])), last.shape()));
  }
  const Value normal = normalize(reshape(x, {x.dim(0), groups, members, area}), {2, 3}, c.real("epsilon"));
  return reshape(scaled(normal, unsqueeze(grouped(c[1]), {2}), unsqueeze(grouped(c[2]), {2})), x.shape());
}

Value lp_normalization(const Call& c) {
  const int64_t p = c.integer("p");
  if (p != 1 && p != 2) fail("p must be 1 or 2, not {}", p);
  const Ints axes{c.integer("axis")};
  const Value norm = p == 1 ? reduce(abs(c[0]), Fold::sum, axes) : sqrt(reduce(c[0], Fold::sum_of_squares, axes));
  return where(equal(norm, 0), 0, c[0] / norm);
}

/// No axes stand for all. Unlike normalize(), this adds epsilon after the root.
Value standardized(Value x, Ints axes, double epsilon) {
  if (axes.empty()) axes = axis_range(0, x.rank());
  const Value centred = x - reduce(x, Fold::mean, axes);
  return centred / (sqrt(reduce(centred * centred, Fold::mean, axes)) + epsilon);
}

Value local_response_normalization(const Call& c) {
  const int64_t size = c.integer("size");
  if (size < 1) fail("the size must be positive, not {}", size);
  const Value x = channels_last(c[0]);
  const Dim& channels = x.dim(-1);
  const auto zeros = [&](int64_t count) {
    Shape shape = x.shape();
    shape.back() = std::min(count, channels.upper());
    return full(c.graph(), shape, 0, x.dtype());
  };
  const Value before = zeros((size - 1) / 2);
  const Value after = zeros(size / 2);
  const Value squares = concat({before, x * x, after}, -1);
  Value sum = slice(squares, -1, 0, channels);
  for (int64_t i = 1; i <= (before.dim(-1) + after.dim(-1)).value(); ++i) sum = sum + slice(squares, -1, i, channels);

  const Value base = sum * (c.real("alpha") / static_cast<double>(size)) + c.real("bias");
  const double beta = c.real("beta");
  return channels_first(beta == 0.75 ? x / (sqrt(base) * sqrt(sqrt(base))) : x / pow(base, beta));
}

Values skip_normalization(const Call& c, Norm kind) {
  const bool has_beta = kind == Norm::standard;
  Value sum = c[0];
  if (const Value bias = c.optional(has_beta ? 4 : 3)) sum = sum + bias;
  sum = sum + c[1];
  Values results = with_statistics(sum, -1, c.real("epsilon", 1e-12), kind, c[2], has_beta ? c.optional(3) : Value{});
  results.push_back(sum);
  return results;
}

Values embed_normalization(const Call& c) {
  c.ignore({"mask_index_type"}); // It says whether the lengths are wanted.
  const Value positions = c.has_input(8) ? c[8] : iota(c.graph(), c[0].dim(1));
  Value sum = gather(c[2], c[0], 0) + gather(c[3], positions, 0);
  if (c.has_input(1)) sum = sum + gather(c[4], c[1], 0);
  const Value lengths = c.has_input(7) ? reduce(cast(equal(c[7], 1), DType::i32), Fold::sum, {1}, KeepDims::no)
                                       : full(c.graph(), {c[0].dim(0)}, 0, DType::i32);
  return {scaled(normalize(sum, {-1}, c.real("epsilon", 1e-12)), c[5], c[6]), lengths, sum};
}

} // namespace

void add_normalization_ops(Operators& ops) {
  // ONNX Runtime's optimiser wrote this operator into the default domain before opset 17 had it.
  ops.add("LayerNormalization", since(1), [](Call& c) {
    return with_statistics(c[0], c.integer("axis", -1), c.real("epsilon", 1e-5), Norm::standard, c[1], c.optional(2));
  });
  const auto root_mean_square = [](Call& c) {
    const Values all =
        with_statistics(c[0], c.integer("axis", -1), c.real("epsilon", 1e-5), Norm::root_mean_square, c[1], {});
    return Values{all[0], all[2]};
  };
  ops.add("RMSNormalization", since(23), root_mean_square);
  ops.add("SimplifiedLayerNormalization", since(1), root_mean_square);

  ops.add("InstanceNormalization", since(1), [](Call& c) {
    const int64_t rank = c[0].rank();
    return scaled(normalize(c[0], axis_range(2, rank), c.real("epsilon")), per_channel(c[1], rank),
                  per_channel(c[2], rank));
  });
  ops.add("GroupNormalization", since(18), group_normalization);
  ops.add("LpNormalization", since(1), lp_normalization);
  ops.add("LRN", since(1), local_response_normalization);
  ops.add("MeanVarianceNormalization", since(1), [](Call& c) {
    const Ints axes = c.flag("across_channels", 0) ? Ints{0, 1, 2, 3} : Ints{0, 2, 3};
    return c.flag("normalize_variance", 1) ? standardized(c[0], axes, 1e-9) : c[0] - reduce(c[0], Fold::mean, axes);
  });
  ops.add("MeanVarianceNormalization", since(9), [](Call& c) { return standardized(c[0], c.integers("axes"), 1e-9); });
  ops.add("MeanVarianceNormalization", since(29),
          [](Call& c) { return standardized(c[0], c.integers("axes"), c.real("epsilon", 1e-9)); });

  ops.add("SkipLayerNormalization", microsoft(), [](Call& c) { return skip_normalization(c, Norm::standard); });
  ops.add("SkipSimplifiedLayerNormalization", microsoft(),
          [](Call& c) { return skip_normalization(c, Norm::root_mean_square); });
  ops.add("EmbedLayerNormalization", microsoft(), embed_normalization);
}

} // namespace ingot::translator
