#include "quantize/qdq.hpp"

#include "ops/dense/matmul.hpp"

namespace ingot::translator::quantizer {
namespace {

class QdqWriter {
public:
  QdqWriter(Network network, const QuantizableGraph& graph, const Calibration& calibration, const Placement& placement)
      : network_(std::move(network)), graph_(graph), calibration_(calibration), placement_(placement) {}

  QdqModel write() {
    for (size_t i = 0; i < graph_.steps.size(); ++i) {
      if (graph_.steps[i].layer) write_layer(graph_.steps[i], placement_.is_integer[i]);
      if (graph_.steps[i].kind == Step::Kind::recurrence && placement_.is_integer[i]) write_recurrence(graph_.steps[i]);
    }
    for (size_t i = 0; i < graph_.activations.size(); ++i) write_activation(i);

    PortQuantizations ports;
    for (size_t i = 0; i < graph_.activations.size(); ++i) {
      const Activation& activation = graph_.activations[i];
      if (!activation.is_port) continue;
      retype_port(network_, activation.name, DType::i8, add_parameters(i));
      network_.half_ports.erase(activation.name);
      ports[activation.name] = {quantization_of(i).scale, quantization_of(i).zero};
    }
    restore_half_ports(network_);
    return {to_source(network_), ports};
  }

private:
  Quantization quantization_of(size_t activation) const {
    return calibration_[placement_.scale_source[activation].value()].quantization;
  }

  /// The factors that the layers on both sides of an activation take into their weights.
  PerChannel folded_factors(size_t activation) const {
    const auto& [factors, group] = calibration_[activation].equalization;
    const auto is_quantized = [&](size_t member) { return placement_.scale_source[member].has_value(); };
    return std::ranges::any_of(group, is_quantized) ? factors : PerChannel{};
  }

  void write_layer(const Step& step, bool is_integer) {
    const Layer& layer = step.layer.value();
    const CalibratedActivation& input = calibration_[step.inputs[0]];
    const PerChannel by_output = reciprocals(folded_factors(step.output));
    const Filters filters =
        layer.filters.scaled(is_integer ? input.equalization.factors : folded_factors(step.inputs[0]), by_output);
    PerChannel bias = to_reals(network_.constants.at(layer.bias));
    for (int64_t c = 0; c < filters.outputs(); ++c) bias[c] *= factor_at(by_output, c);
    network_.constants[layer.weights] = filters.weights;
    network_.constants[layer.bias] = Tensor::of_reals(bias);
    if (!is_integer) return;

    // The bias is in steps of the sums, and must leave them room in 32 bits.
    constexpr double most_steps = 1 << 29;
    const float input_scale = quantization_of(step.inputs[0]).scale;
    PerChannel least_scales = bias;
    for (double& scale : least_scales) scale = std::abs(scale) / most_steps / input_scale;
    const RoundedWeights rounded = round_to_int8(filters, least_scales);
    store_rounded(network_, layer.weights, rounded);

    const NodeProto& node = network_.nodes[step.nodes[0]];
    if (graph_.can_correct_bias(step) && input.statistics.is_finite())
      std::ranges::transform(bias, mean_of_sums(rounded.errors, input.means()), bias.begin(), std::minus());
    network_.constants[layer.bias] = Tensor::of_reals(bias);
    if (op_of(node) == "MatMul") return;
    RoundedWeights steps{Tensor(DType::i32, {filters.outputs()}), Tensor(DType::f32, {filters.outputs()}), {}, {}};
    for (int64_t c = 0; c < filters.outputs(); ++c) {
      steps.scales.set_real(c, input_scale * rounded.scales.real(c));
      steps.values.set_real(c, std::round(bias[c] / steps.scales.real(c)));
    }
    store_rounded(network_, layer.bias, steps);
  }

  void write_recurrence(const Step& step) {
    for (const int position : {1, 2}) {
      const std::string shared = network_.nodes[step.nodes[0]].input(position);
      const std::string own = network_.fresh_name(shared + "_rounded");
      network_.nodes[step.nodes[0]].set_input(position, own);
      // The weights are [directions, rows, depth].
      store_rounded(network_, own, round_to_int8({network_.constants.at(shared), 1}));
    }
  }

  std::vector<std::string> add_parameters(size_t activation) {
    const std::string& name = graph_.activations[activation].name;
    const auto [scale, zero] = quantization_of(activation);
    return {network_.add_constant(name + "_scale", Tensor::scalar(scale, DType::f32)),
            network_.add_constant(name + "_zero_point", Tensor::scalar(zero, DType::i8))};
  }

  void write_activation(size_t position) {
    const Activation& activation = graph_.activations[position];
    std::vector<const Step*> readers;
    for (const size_t step : activation.readers) {
      if (placement_.is_integer[step]) readers.push_back(&graph_.steps[step]);
    }
    if (readers.empty() || (activation.is_port && !activation.node)) return;
    auto [before, after] = placement_.is_written_in_integers(activation) ? splice_for_all(network_, activation)
                                                                         : splice_for(network_, activation, readers);
    const auto& [factors, group] = calibration_[position].equalization;
    if (!factors.empty() && group.empty()) {
      Ints sizes(activation.type.rank() - activation.channel_axis.value(), 1);
      sizes[0] = activation.channels();
      const std::string inverse =
          network_.add_constant(activation.name + "_factors", Tensor::of_reals(reciprocals(factors)).reshaped(sizes));
      before = network_.add_node("Mul", {before, inverse}, activation.name + "_equalized").output(0);
    }
    const std::vector<std::string> parameters = add_parameters(position);
    const std::string values =
        network_.add_node("QuantizeLinear", {before, parameters[0], parameters[1]}, activation.name + "_quantized")
            .output(0);
    network_.add_node("DequantizeLinear", {values, parameters[0], parameters[1]}, activation.name + "_dequantized")
        .set_output(0, after);
  }

  Network network_;
  const QuantizableGraph& graph_;
  const Calibration& calibration_;
  const Placement& placement_;
};

} // namespace

QdqModel write_qdq(Network network, const QuantizableGraph& graph, const Calibration& calibration,
                   const Placement& placement) {
  return QdqWriter(std::move(network), graph, calibration, placement).write();
}

} // namespace ingot::translator::quantizer
