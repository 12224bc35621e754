// Turns float layers between Dequantize and Quantize into integer ones.
//
// A product of quantised inputs and weights becomes an integer layer with a float result. What follows is folded into
// it: factors and biases, and at last the Quantize, with any clamp before it.
#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>

#include "ir/model.hpp"
#include "ops/dense/attention.hpp"
#include "ops/dense/conv.hpp"
#include "ops/dense/matmul.hpp"
#include "ops/dense/pool.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/indexing/gather.hpp"
#include "ops/indexing/pad.hpp"
#include "ops/indexing/view.hpp"
#include "ops/integer/dynamic_range.hpp"
#include "ops/integer/integer_batch_matmul.hpp"
#include "ops/integer/integer_conv.hpp"
#include "ops/integer/weight_only_matmul.hpp"
#include "passes/fusion.hpp"
#include "passes/quantization/activation_products.hpp"
#include "passes/quantization/quantized_values.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// A replacement, or why there is none.
struct Attempt {
  Value value;
  const char* obstacle = "";
};

/// Moves padding with the zero point into the window.
Value absorb_padding(Value values, IntegerConv& layer) {
  const auto* transposed = values.from<Transpose>();
  const Value padded = transposed != nullptr ? values.operand(0) : values;
  const auto* pad = padded.from<Pad>();
  if (pad == nullptr || pad->padding != Padding::constant || layer.window.rank() == 0) return values;
  if (layer.window.transposed) return values;
  const Tensor* filler = padded.operand(1).constant();
  const Ints order = transposed != nullptr ? transposed->order : axis_range(0, values.rank());
  const auto is_kept = [&](int64_t axis) { return pad->before[axis] == 0 && pad->after[axis] == 0; };
  if (filler == nullptr || filler->integer(0) != layer.input_zero || !is_kept(order.front()) ||
      !is_kept(order.back())) {
    return values;
  }
  for (int64_t i = 0; i < layer.window.rank(); ++i) {
    layer.window.axes[i].pad = layer.window.axes[i].pad + pad->before[order[i + 1]];
  }
  return transpose(padded.operand(0), order);
}

/// A transposed window becomes a filter for each phase of its strides, with zeros where it has no tap.
bool has_few_phases(const Window& window) {
  constexpr int64_t most_growth = 4;
  return std::ranges::all_of(window.axes, [](const WindowAxis& axis) {
    return axis.stride == 1 || std::max(axis.stride, axis.reach()) <= most_growth * axis.taps;
  });
}

Attempt integer_product(Value x, const Window& window, Value bias) {
  if (window.rank() > 2) return {{}, "no integer kernel has a 3-D window"};
  if (window.transposed && !has_few_phases(window))
    return {{}, "its strides or dilations are far longer than its window"};
  const std::optional<QuantizedValue> input = quantized_behind(x.operand(0));
  if (!input) return {{}, "its input is not quantised to 8 bits with one constant scale"};
  const ScaledIntegers weights = scaled_integers(x.operand(1)).value();
  const std::optional<std::vector<double>> scales = scales_by_output(weights.scales);
  if (!scales) return {{}, "the scales of its weights vary within an output"};
  const std::optional<Tensor> biases = bias ? known_reals(bias) : std::nullopt;
  if (bias && !biases) return {{}, "its bias is not constant"};

  IntegerFilters filters = integer_filters(weights.integers, window);
  if (filters.depth() > deepest_integer_product) return {{}, "its sums could overflow 32 bits"};
  IntegerConv layer;
  layer.window = window;
  layer.dtype = DType::f32;
  layer.input_zero = input->quantization.zero;
  for (int64_t output = 0; output < filters.outputs(); ++output) {
    const auto [lowest, highest] = std::ranges::minmax(filters.filter(output));
    if (highest - lowest > 255) return {{}, "the zero points of its weights vary within an output"};
    filters.scales[output] = (*scales)[output] * input->quantization.scale;
    filters.biases[output] = biases ? biases->real(output) : 0;
  }
  const Value values = absorb_padding(input->values, layer);
  return {integer_conv(layer, filters, {values})};
}

/// Whether `x` is a QuantizedConstant, or a view of one.
bool is_quantized_constant(Value x) {
  while (x.from<ViewPrimitive>() != nullptr && x.node->primitive->can_fold() && is_fixed(x.shape())) x = x.operand(0);
  return x.from<QuantizedConstant>() != nullptr;
}

/// For the result of a Conv or a MatMul.
Attempt quantized_product(Value x) {
  const Value weights = x.operand(1);
  const auto* conv = x.from<Conv>();
  const bool has_weights = is_quantized_constant(weights);
  if (conv == nullptr && weights.constant() == nullptr && (!has_weights || weights.rank() > 2))
    return {integer_batch_matmul(x), "an input is not quantised to 8 bits with one constant scale"};
  if (!has_weights || element_count(weights.shape()) == 0) return {{}, "its weights are not quantised constants"};
  return conv != nullptr ? integer_product(x, conv->window, conv->has_bias ? x.operand(2) : Value{})
                         : integer_product(x, Window{}, Value{});
}

/// A product or a lookup in floats, whose weights stay narrow in memory.
Value with_block_weights(Value x, BlockForm form) {
  if (x.from<MatMul>() != nullptr && x.operand(1).rank() == 2) {
    const std::optional<BlockWeights> weights = block_weights(x.operand(1), form);
    return weights ? weight_only_matmul(x.operand(0), *weights) : Value{};
  }
  // Older weight files hold such tables as floats, and must still migrate.
  const auto* lookup = form == BlockForm::compact ? x.from<Gather>() : nullptr;
  if (lookup == nullptr || lookup->axis != 0 || x.operand(0).rank() != 2 || !is_quantized_constant(x.operand(0)))
    return {};
  const std::optional<BlockWeights> table = block_weights(transpose(x.operand(0), {1, 0}), form);
  return table ? block_gather(*table, x.operand(1)) : Value{};
}

/// Folds the conversion of sums to floats, and constants for each output that they are then multiplied by or added to.
Value fold_into_layer(Value x, const MapProgram& program, size_t operand) {
  const MapStep& step = program.back();
  if (x.dtype() != DType::f32 || (step.op != MapOp::cast && step.op != MapOp::add && step.op != MapOp::mul)) return {};
  const std::optional<HoistedMap> hoisted = hoist(x, operand, [&](Value producer) {
    const auto* layer = producer.from<IntegerConv>();
    return layer != nullptr && layer->dtype == (step.op == MapOp::cast ? DType::i32 : DType::f32);
  });
  if (!hoisted || program.size() != step.arguments.size() + 1) return {};
  IntegerConv layer = *hoisted->producer.from<IntegerConv>();
  layer.dtype = DType::f32;
  IntegerFilters filters = filters_of(hoisted->producer);

  if (step.op != MapOp::cast) {
    const auto other = std::find_if(program.begin(), program.end() - 1, [&](const MapStep& argument) {
      return argument.op == MapOp::literal || argument.operand != operand;
    });
    if (other == program.end() - 1) return {};
    const auto numbers = other->op == MapOp::literal ? other->literal : known_reals(hoisted->operands[other->operand]);
    if (!numbers || (numbers->count() != 1 &&
                     (numbers->count() != layer.outputs() || numbers->sizes().back() != layer.outputs()))) {
      return {};
    }
    for (int64_t output = 0; output < filters.outputs(); ++output) {
      const double number = numbers->real(output % numbers->count());
      if (step.op == MapOp::mul) filters.scales[output] *= number;
      filters.biases[output] =
          step.op == MapOp::mul ? filters.biases[output] * number : filters.biases[output] + number;
      // The kernel holds both as floats.
      const auto scale = static_cast<float>(filters.scales[output]);
      const bool keeps_scale = std::isnormal(scale) || filters.scales[output] == 0;
      if (step.op == MapOp::mul && !(keeps_scale && std::isfinite(static_cast<float>(filters.biases[output]))))
        return {};
    }
  }
  return hoisted->restore(integer_conv(layer, filters, operands_besides_filters(hoisted->producer)));
}

Value quantize_to_int8(Value x, const Quantize& quantize) {
  Quantization quantization = quantize.quantization;
  if (quantize.dtype == DType::u8) quantization.zero -= 128;
  Value values = quantize_in_integers(x.operand(0), quantization);
  if (!values && quantize.dtype == DType::i8) return {};
  if (!values) values = x.graph().add(Quantize(quantization, DType::i8), {x.operand(0)})[0];
  return with_signedness(values, quantize.dtype);
}

/// Whether `x` is a view of quantised values that a table made uint8.
bool was_signed(Value x) {
  x = behind_views(x);
  return x.dtype() == DType::u8 && x.from<Lookup>() != nullptr;
}

/// Lets the conversions from and to uint8 on both sides of a concatenation cancel.
Value signed_concat(Value x) {
  if (!std::ranges::all_of(x.node->inputs, was_signed)) return {};
  Values parts;
  for (const Value part : x.node->inputs) parts.push_back(with_signedness(part, DType::i8));
  return with_signedness(x.graph().add(x.node->primitive, parts)[0], DType::u8);
}

Value integer_layer(Value x) {
  if (const auto* quantize = x.from<Quantize>()) return quantize_to_int8(x, *quantize);
  if (x.from<Conv>() != nullptr || x.from<MatMul>() != nullptr) {
    return x.dtype() == DType::f32 ? quantized_product(x).value : Value{};
  }
  if (const auto* pool = x.from<Pool>(); pool != nullptr && is_byte(x.dtype()) && pool->window.rank() <= 2) {
    return with_signedness(integer_max_pool(with_signedness(x.operand(0), DType::i8), pool->window), x.dtype());
  }
  if (x.from<Concat>() != nullptr && x.dtype() == DType::u8) return signed_concat(x);
  const bool is_embedding = x.from<Gather>() != nullptr && x.operand(0).from<QuantizedConstant>() != nullptr;
  if (is_embedding || (x.from<Dequantize>() != nullptr && was_signed(x.operand(0)))) {
    const std::optional<QuantizedValue> quantized = quantized_behind(x);
    return quantized ? x.graph().add(Dequantize(quantized->quantization), {quantized->values})[0] : Value{};
  }
  if (const auto* map = x.from<Map>()) {
    for (size_t operand = 0; operand < x.node->inputs.size(); ++operand) {
      if (const Value folded = fold_into_layer(x, map->program, operand)) return folded;
    }
  }
  return {};
}

bool is_quantized(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const std::unique_ptr<Node>& node) {
    return node->as<Quantize>() != nullptr || node->as<Dequantize>() != nullptr || node->as<IntegerConv>() != nullptr ||
           node->as<QuantizedConstant>() != nullptr || node->as<WeightOnlyMatMul>() != nullptr ||
           std::ranges::any_of(node->primitive->bodies(), [](const Graph* body) { return is_quantized(*body); });
  });
}

/// Empty for a node that does no arithmetic in floats. `quantized` has the values that go straight into a Quantize.
std::string reason_for_floats(Node& node, const std::unordered_set<Value, ValueHash>& quantized, bool only_products) {
  const bool only_converts = node.as<Dequantize>() != nullptr || node.as<ViewPrimitive>() != nullptr ||
                             node.as<Concat>() != nullptr || node.as<BlockGather>() != nullptr ||
                             !node.primitive->bodies().empty();
  if (only_converts || node.inputs.empty() || node.types.empty() || !is_float(node.types[0].dtype)) return "";
  if (element_count(node.types[0].shape) == 1 && node.as<Map>() != nullptr) return "";
  if (node.as<IntegerConv>() != nullptr || node.as<IntegerBatchMatMul>() != nullptr) return "";
  if (node.as<DynamicRange>() != nullptr) return "";
  if (const auto* product = node.as<WeightOnlyMatMul>())
    return product->rounds_inputs() ? "" : "only its weights are quantised, and they stay narrow in memory";
  if (node.as<Attention>() != nullptr) return "it has no integer kernel";
  if (node.as<Conv>() != nullptr || node.as<MatMul>() != nullptr) {
    const Attempt attempt = quantized_product(node.output());
    return attempt.value ? "the attention that it belongs to has no quantised scores" : attempt.obstacle;
  }
  if (only_products) return "";
  const auto is_quantized_input = [](Value x) {
    return !is_float(x.dtype()) || x.constant() != nullptr || quantized_behind(x);
  };
  if (!std::ranges::all_of(node.inputs, is_quantized_input))
    return "an input is not quantised to 8 bits with one constant scale";
  return quantized.contains(node.output()) ? "it has no integer kernel" : "its result is not quantised";
}

/// What the pass has left in floating point.
std::vector<FloatLayer> float_layers(Graph& graph) {
  if (!is_quantized(graph)) return {};
  std::unordered_set<Value, ValueHash> quantized;
  // As after dynamic quantisation, or that of weights alone.
  bool only_products = true;
  rewrite(graph, [&](Node& node) {
    if (node.as<Quantize>() != nullptr || node.as<Dequantize>() != nullptr) only_products = false;
    for (Value x = node.as<Quantize>() != nullptr ? node.inputs[0] : Value{}; x;) {
      quantized.insert(x);
      x = x.from<ViewPrimitive>() != nullptr ? x.operand(0) : Value{};
    }
    return std::nullopt;
  });
  std::vector<FloatLayer> layers;
  std::set<std::pair<std::string, std::string>> listed;
  rewrite(graph, [&](Node& node) {
    const std::string reason = reason_for_floats(node, quantized, only_products);
    if (reason.empty() || node.origins.empty()) return std::nullopt;
    const Origin& origin = node.origins.back();
    if (listed.emplace(origin.name, origin.op).second) layers.push_back({origin, reason});
    return std::nullopt;
  });
  return layers;
}

} // namespace

bool integer_layers(Model& model, const Options& options) {
  Graph& graph = *model.graph;
  if (!is_quantized(graph)) return false;
  const std::unordered_set<const Node*> scores = float_attention_scores(graph);
  const bool changed = rewrite(graph, value_rule([&](Value x) {
                                 if (scores.contains(x.node)) return Value{};
                                 const Value layer = integer_layer(x);
                                 return layer ? layer : with_block_weights(x, block_form_for(options));
                               }));
  model.float_layers = float_layers(graph);
  return changed;
}

} // namespace ingot::translator
