#include "run/verify/rounding_noise.hpp"

#include <algorithm>
#include <cmath>

#include "frontend/onnx/file/outline.hpp"
#include "ops/dense/conv.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/elementwise/map.hpp"
#include "ops/indexing/cache_update.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/integer/weight_only_matmul.hpp"
#include "ops/source.hpp"
#include "run/program.hpp"

namespace ingot::translator {
namespace {

/// How near to the middle between two steps a value must lie to go either way, as a part of one step. Sound kernels
/// err by far less before they round, so the disturbed runs spread further than theirs.
constexpr double doubtful_part = 1.0 / 128;

/// The distance between neighbouring numbers of a narrow float type, around `x`.
double float_step(DType dtype, double x) {
  if (dtype == DType::f16) return std::ldexp(1, std::max(std::ilogb(x), -14) - 10);
  return std::ldexp(1, std::max(std::ilogb(x), -126) - (dtype == DType::bf16 ? 7 : 3));
}

double uniform(std::mt19937_64& bits) { return std::ldexp(double(bits() >> 11), -53); }

/// A copy of a float32 tensor with its finite elements changed, or any other tensor as it is.
Tensor changed(const Tensor& tensor, const std::function<double(double)>& change) {
  if (tensor.dtype() != DType::f32) return tensor;
  Tensor result(DType::f32, tensor.sizes());
  std::ranges::transform(tensor.elements<float>(), result.elements<float>().begin(),
                         [&](float x) { return std::isfinite(x) ? float(change(x)) : x; });
  return result;
}

/// Up or down at random, and more often to the nearer neighbour. What is exact in 16 bits stays.
Tensor rounded_at_random(const Tensor& tensor, DType half, std::mt19937_64& bits) {
  return changed(tensor, [&](double x) {
    const double step = float_step(half, x);
    return std::floor(x / step + uniform(bits)) * step;
  });
}

Tensor rounded_to_half(const Tensor& tensor, Disturbance& disturbance) {
  if (disturbance.roundings != Roundings::all || !disturbance.half) return tensor;
  return rounded_at_random(tensor, *disturbance.half, disturbance.bits);
}

/// Moves each input of a product by as much as rounding it to int8 may, since a runtime may also leave that out.
Tensor moved_within_steps(const Tensor& inputs, const BlockFormat& format, std::mt19937_64& bits) {
  std::vector<double> reals = to_reals(inputs);
  for_each_input_block(format, reals, [&](std::span<double> block, double step) {
    for (double& x : block) x += step * (uniform(bits) - 0.5);
  });
  return Tensor::of_reals(reals).reshaped(inputs.sizes());
}

/// Null for any other primitive.
const WeightOnlyMatMul* as_int8_product(const Primitive& primitive) {
  const auto* product = dynamic_cast<const WeightOnlyMatMul*>(&primitive);
  return product != nullptr && product->rounds_inputs() ? product : nullptr;
}

/// The step to which a node rounds an element of its first operand.
using RoundingStep = std::function<double(double)>;

/// Empty for a node that does not round coarsely.
RoundingStep explicit_rounding(const Node& node) {
  if (const auto* quantize = node.as<Quantize>())
    return [scale = quantize->quantization.scale](double) { return scale; };
  const auto* map = node.as<Map>();
  if (map == nullptr || node.inputs[0].dtype() != DType::f32) return {};
  const MapStep& last = map->program.back();
  if (last.op == MapOp::round) {
    // Round itself is exact.
    const bool quantizes = std::ranges::count(node.origins, "Round", &Origin::op) == 0;
    return quantizes ? RoundingStep([](double) { return 1.0; }) : RoundingStep();
  }
  const bool is_cast = last.op == MapOp::cast || last.op == MapOp::cast_unsaturated;
  if (!is_cast || !is_float(last.dtype) || bit_size(last.dtype) > 16) return {};
  return [dtype = last.dtype](double x) { return float_step(dtype, x); };
}

/// The type to which an option may have the node's first two operands rounded.
std::optional<DType> rounded_operand_type(const Node& node, const Options& options) {
  const bool is_product = node.as<MatMul>() != nullptr || node.as<Conv>() != nullptr;
  if (is_product && options.precision == Precision::bfloat16) return DType::bf16;
  const bool may_fill_cache = node.as<Concat>() != nullptr || node.as<CacheUpdate>() != nullptr;
  return may_fill_cache && options.float16_caches ? std::optional(DType::f16) : std::nullopt;
}

/// Stands in for a primitive in the evaluator.
class Disturbed final : public Primitive {
public:
  Disturbed(PrimitivePtr plain, RoundingStep step, std::optional<DType> operand_type,
            std::shared_ptr<Disturbance> disturbance)
      : plain_(std::move(plain)), step_(std::move(step)), operand_type_(operand_type),
        disturbance_(std::move(disturbance)) {}
  std::string_view name() const override { return plain_->name(); }
  std::string attributes() const override { return plain_->attributes(); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return plain_->infer(inputs); }
  bool has_effect() const override { return plain_->has_effect(); }

  void evaluate(Evaluation& evaluation) const override {
    Disturbance& how = *disturbance_;
    if (step_ && how.roundings != Roundings::none) {
      evaluation.inputs[0] = changed(evaluation.inputs[0], [&](double x) {
        return x + step_(x) * doubtful_part * (how.direction != 0 ? how.direction : 2 * uniform(how.bits) - 1);
      });
    }
    if (operand_type_ && how.roundings != Roundings::none) {
      for (const size_t i : {0, 1})
        evaluation.inputs[i] = rounded_at_random(evaluation.inputs[i], *operand_type_, how.bits);
    }
    if (const auto* product = as_int8_product(*plain_); product != nullptr && how.roundings != Roundings::none)
      evaluation.inputs[0] = moved_within_steps(evaluation.inputs[0], product->format, how.bits);
    plain_->evaluate(evaluation);
    for (Tensor& output : evaluation.outputs) output = rounded_to_half(output, how);
  }

private:
  PrimitivePtr plain_;
  RoundingStep step_;
  std::optional<DType> operand_type_;
  std::shared_ptr<Disturbance> disturbance_;
};

} // namespace

RoundingNoise::RoundingNoise(const Source& source, const Options& options, NamedTensors inputs)
    : model_(import_model(source, options)), inputs_(std::move(inputs)) {
  disturbance_->half = half_type(source);
  prepare(*model_.graph, options);
}

void RoundingNoise::prepare(Graph& graph, const Options& options) {
  for (const auto& node : graph.nodes()) {
    if (node->as<Input>() != nullptr || node->as<Constant>() != nullptr) continue;
    for (Graph* body : node->primitive->bodies()) prepare(*body, options);
    work_ += double(node->primitive->multiply_adds(*node).upper());
    for (const Type& type : node->types) work_ += double(max_bytes(type));
    RoundingStep step = explicit_rounding(*node);
    const std::optional<DType> operand_type = rounded_operand_type(*node, options);
    explicit_count_ += step || operand_type || as_int8_product(*node->primitive) != nullptr ? 1 : 0;
    node->primitive = std::make_shared<Disturbed>(node->primitive, std::move(step), operand_type, disturbance_);
  }
}

int64_t RoundingNoise::run_limit() const {
  constexpr double affordable_work = 1e10;
  return std::llround(std::clamp(affordable_work / (work_ + 1), 6.0, 32.0));
}

const NamedTensors& RoundingNoise::plain_outputs() {
  disturbance_->roundings = Roundings::none;
  if (!plain_) plain_ = evaluate_model(model_, inputs_);
  return *plain_;
}

NamedTensors RoundingNoise::reseeded_outputs(int64_t seed) {
  disturbance_->roundings = Roundings::none;
  NamedTensors inputs = inputs_;
  if (model_.generator) inputs[model_.inputs[*model_.generator].name] = Tensor::of_integers({seed, 0}, DType::u64);
  return evaluate_model(model_, inputs);
}

void RoundingNoise::measure(Roundings roundings, int64_t run, std::map<std::string, Spread>& spreads) {
  const NamedTensors& plain = plain_outputs();
  disturbance_->roundings = roundings;
  disturbance_->direction = run == 1 ? 1 : run == 2 ? -1 : 0;
  NamedTensors inputs = inputs_;
  for (auto& [name, tensor] : inputs) tensor = rounded_to_half(tensor, *disturbance_);
  try {
    for (const auto& [key, tensor] : evaluate_model(model_, inputs)) {
      if (plain.contains(key)) spreads[key].widen(tensor, plain.at(key));
    }
  } catch (const RunError&) { // NOLINT(bugprone-empty-catch): a run that is pushed out of bounds shows nothing.
  }
}

} // namespace ingot::translator
