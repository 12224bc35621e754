#include "quantize/costs.hpp"

#include "ingot/kernels/integer/layout.hpp"
#include "run/installation.hpp"
#include "target/conv_cost.hpp"

namespace ingot::translator::quantizer {
namespace {

// In cycles for a vector of 16 results, unless a name says otherwise. Those for integer layers without a dot product
// and for conversions follow `ingot bench` of resnet18 and UltraFace on a Skylake, and the others are estimates.
// bench/quantization.py checks the gains that they predict.

constexpr double lanes = 16;

constexpr double float_product = 0.56;
constexpr double float_store = 2;
/// What the float layers took, over what winograd_cycles() says.
constexpr double float_winograd_excess = 1.25;
constexpr double float_depthwise_tap = 0.8;
/// For each vector that goes to memory or comes from it, in a tensor that the cache does not hold.
constexpr double float_traffic = 2;
constexpr double cached_elements = 100'000;

constexpr double quad_with_dot_product = 0.6;
constexpr double quad_without_dot_product = 1.45;
/// Where the channels do not come in fours, the bytes are widened first.
constexpr double widened_quad = 2.5;
/// What the integer layers took, over what their plan says.
constexpr double integer_winograd_excess = 1.1;
constexpr double integer_store = 17;
constexpr double integer_depthwise_tap = 0.4;
constexpr double integer_call = 150;
constexpr double conversion = 12;

/// Without vectors, integers are about this much faster, and a quarter of the size.
constexpr double microcontroller_gain = 4;

double vectors_of(int64_t channels) { return std::ceil(double(channels) / 8) / 2; }

bool is_depthwise(const Filters& filters) {
  return filters.groups == filters.outputs() && filters.channels() == 1 && filters.groups > 1;
}

/// In float, a pointwise layer and the depthwise one after it run depth first.
bool is_never_stored(const QuantizableGraph& graph, const Activation& activation) {
  if (!activation.writer || activation.readers.size() != 1 || activation.has_other_readers) return false;
  const std::optional<Layer>& before = graph.steps[*activation.writer].layer;
  const std::optional<Layer>& after = graph.steps[activation.readers[0]].layer;
  return before && after && before->filters.taps() == 1 && is_depthwise(after->filters);
}

double traffic(const Activation& activation) {
  return activation.elements > cached_elements ? float_traffic * activation.elements / lanes : 0;
}

double recurrent_products(const Network& network, const NodeProto& node, const Activation& input) {
  const Tensor& projection = network.constants.at(node.input(1));
  const auto weights = double(projection.count() + network.constants.at(node.input(2)).count());
  return weights * input.elements / double(projection.sizes().back());
}

/// For a Conv. Its padding is taken to be the same at both ends.
PlaneConv plane_of(const NodeProto& node, const Filters& filters, const Shape& input, const Shape& output) {
  PlaneConv conv{{},
                 input[0].upper(),
                 input.size() == 4 ? input[2].upper() : 1,
                 input.back().upper(),
                 filters.channels(),
                 filters.outputs() / filters.groups};
  if (input.size() == 3) conv.window.axes.emplace_back();
  for (int axis = 2; axis < std::ssize(input); ++axis) {
    const auto along = [&](std::string_view name) {
      const onnx::AttributeProto* list = find_attribute(node, name);
      return list != nullptr && axis - 2 < list->ints_size() ? list->ints(axis - 2) : 1;
    };
    WindowAxis window{filters.weights.sizes()[axis], along("strides"), along("dilations"), 0, output[axis].upper()};
    window.pad =
        std::max<int64_t>((output[axis].upper() - 1) * window.stride + window.reach() - input[axis].upper(), 0) / 2;
    conv.window.axes.push_back(window);
  }
  return conv;
}

/// The share of the direct products' time that is left without a dot product, where Winograd's method may run.
double integer_winograd_share(const PlaneConv& conv) {
  const auto is_plain = [](const WindowAxis& axis) { return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1; };
  if (!std::ranges::all_of(conv.window.axes, is_plain) || conv.channels % 4 != 0) return 1;
  const detail::IntegerWinogradPlan plan(conv.batch, conv.height(), conv.width(), conv.channels, conv.outputs);
  constexpr auto costs = detail::IntegerWinogradCosts::with_saturating_dot(panel_width);
  return plan.pays(costs) ? integer_winograd_excess * plan.relative_time(costs) : 1;
}

} // namespace

Processor processor_for(const Options& options, const Toolchain& toolchain) {
  if (options.goal == Goal::size) return Processor::microcontroller;
  const std::filesystem::path any_header = installation().kernels / "ingot" / "simd" / "features.hpp";
  const std::string macros =
      run_process(toolchain.compiler + toolchain.flags + Command{"-dM", "-E", "-xc++", any_header.string()}).output;
  for (const char* const macro : {"__AVX512VNNI__", "__AVXVNNI__", "__ARM_FEATURE_DOTPROD"}) {
    if (macros.find(macro) != std::string::npos) return Processor::with_dot_product;
  }
  return Processor::without_dot_product;
}

CostModel::CostModel(const Network& network, const QuantizableGraph& graph, const InferredShapes& inferred,
                     Processor processor)
    : graph_(graph), processor_(processor) {
  double other_products = inferred.multiply_adds;
  std::set<int> in_steps;
  for (const Step& step : graph.steps) {
    const NodeProto& node = network.nodes[step.nodes[0]];
    steps_.push_back(step.layer ? layer_cycles(node, step) : other_cycles(step));
    if (step.kind == Step::Kind::recurrence) {
      const double products = recurrent_products(network, node, graph.activations[step.inputs[0]]);
      steps_.back().in_integers = products / 4 / lanes * quad_with_dot_product;
      other_products -= products;
    }
    if (processor == Processor::microcontroller)
      steps_.back().in_float = microcontroller_gain * steps_.back().in_integers;
    in_steps.insert(step.nodes.begin(), step.nodes.end());
    if (!step.layer) continue;
    const Filters& filters = step.layer->filters;
    other_products -= graph.activations[step.output].elements * double(filters.channels() * filters.taps());
  }
  rest_ = std::max(other_products, 0.0) * float_product / lanes;
  for (int i = 0; i < network.nodes.size(); ++i) {
    const auto type = inferred.types.find(network.nodes[i].output(0));
    if (!in_steps.contains(i) && type != inferred.types.end())
      rest_ += float_store * double(element_count(type->second.shape).upper()) / lanes;
  }
}

CostModel::StepCycles CostModel::layer_cycles(const NodeProto& node, const Step& step) const {
  const Filters& filters = step.layer.value().filters;
  const Activation& input = graph_.activations[step.inputs[0]];
  const Activation& output = graph_.activations[step.output];
  const double pixels = output.elements / double(filters.outputs());
  double memory = 0;
  for (const Activation* side : {&input, &output}) memory += is_never_stored(graph_, *side) ? 0 : traffic(*side);
  const auto taps = double(filters.taps());
  if (is_depthwise(filters)) {
    const double vectors = pixels * vectors_of(filters.outputs());
    return {vectors * (taps * float_depthwise_tap + float_store) + memory,
            vectors * (taps * integer_depthwise_tap + integer_store) + integer_call};
  }

  // Each input pixel of a transposed window meets all taps.
  const double rows = op_of(node) == "ConvTranspose" ? input.elements / double(filters.inputs()) : pixels;
  const double vectors = double(filters.groups) * vectors_of(filters.outputs() / filters.groups);
  const double streaming = double(filters.weights.count()) > cached_elements
                               ? double(filters.weights.count()) / ConvCosts{}.streamed_floats_per_cycle
                               : 0;
  double in_float =
      std::max(vectors * (rows * taps * double(filters.channels()) * float_product + pixels * float_store), streaming);
  double quad = filters.channels() % 4 == 0 ? quad_without_dot_product : widened_quad;
  if (processor_ != Processor::without_dot_product) quad = quad_with_dot_product;
  double quads = taps * std::ceil(double(filters.channels()) / 4);
  if (op_of(node) == "Conv" && filters.groups == 1) {
    const PlaneConv conv = plane_of(node, filters, input.type.shape, output.type.shape);
    in_float = best_direct(conv).cycles;
    if (const auto winograd = best_winograd(conv))
      in_float = std::min(in_float, float_winograd_excess * winograd->cycles);
    if (processor_ == Processor::without_dot_product) quad *= integer_winograd_share(conv);
    const auto width = double(conv.window.axes[1].taps);
    quads = taps / width * std::ceil(width * double(filters.channels()) / 4);
  }
  const double integer_vectors = double(filters.groups) * std::ceil(vectors / double(filters.groups));
  const double in_integers = integer_vectors * (rows * quads * quad + pixels * integer_store);
  return {in_float + memory, std::max(in_integers, streaming / 4) + integer_call};
}

CostModel::StepCycles CostModel::other_cycles(const Step& step) const {
  const Activation& output = graph_.activations[step.output];
  const double vectors = std::max(output.elements, graph_.activations[step.inputs[0]].elements) / lanes;
  switch (step.kind) {
  case Step::Kind::table: return {vectors * 4, vectors * 10};
  case Step::Kind::sum: return {vectors + traffic(output), vectors * 4};
  case Step::Kind::product: return {vectors * 2 + traffic(output), vectors * 5};
  case Step::Kind::average: return {vectors * 3 + traffic(output), vectors * 4};
  default: return {vectors + traffic(output), vectors};
  }
}

double CostModel::cycles(const Placement& placement) const {
  double sum = rest_;
  for (size_t i = 0; i < steps_.size(); ++i)
    sum += placement.is_integer[i] ? steps_[i].in_integers : steps_[i].in_float;
  for (size_t i = 0; i < graph_.activations.size(); ++i) {
    const Activation& activation = graph_.activations[i];
    const bool is_read_in_float =
        (activation.has_other_readers && !activation.is_port) ||
        std::ranges::any_of(activation.readers, [&](size_t step) { return !placement.is_integer[step]; });
    const bool comes_in_integers = placement.is_written_in_integers(activation);
    if (placement.scale_source[i] && (!comes_in_integers || is_read_in_float))
      sum += conversion * activation.elements / lanes;
    if (comes_in_integers != placement.scale_source[i].has_value()) sum += traffic(activation);
  }
  return sum;
}

double CostModel::float_cycles() const { return cycles(place(graph_, Choice(steps_.size(), false))); }

} // namespace ingot::translator::quantizer
