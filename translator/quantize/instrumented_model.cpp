#include "quantize/instrumented_model.hpp"

#include "quantize/validator.hpp"

namespace ingot::translator::quantizer {

InstrumentedModel::InstrumentedModel(Network network, const QuantizableGraph& graph, Options options,
                                     const Toolchain& toolchain)
    : controls_name_(network.fresh_name("controls")) {
  options.outputs = chosen_outputs(network, options);
  options.goal = Goal::speed;
  options.precision = Precision::float32;
  int64_t offset = 0;
  for (const Activation& activation : graph.activations) {
    std::vector<const Step*> readers;
    for (const size_t step : activation.readers) readers.push_back(&graph.steps[step]);
    const bool is_for_all = activation.writer || (activation.is_port && activation.node);
    const Splice splice = is_for_all ? splice_for_all(network, activation) : splice_for(network, activation, readers);

    Ints order = axis_range(0, activation.type.rank());
    if (const auto axis = activation.channel_axis)
      std::rotate(order.begin() + *axis, order.begin() + *axis + 1, order.end());
    NodeProto& output = network.add_node(is_identity(order) ? "Identity" : "Transpose", {splice.after}, "tap");
    if (!is_identity(order)) set_attribute(output, "perm", order);
    taps_.push_back({output.output(0), offset, activation.channels()});
    network.visible.insert(output.output(0));
    options.outputs.push_back(output.output(0));
    add_rounding(network, activation, taps_.back(), splice);
    offset += 2 + 2 * activation.channels();
  }
  controls_ = Tensor(DType::f32, {offset});
  network.add_input(controls_name_, {offset});
  Model model = import_model(to_source(std::exchange(network, {})), options);
  model_ = std::make_unique<LoadedModel>(std::move(model), options, toolchain);
}

void InstrumentedModel::add_rounding(Network& network, const Activation& activation, const Tap& tap,
                                     const Splice& splice) const {
  const auto apply = [&](const std::string& op, const std::vector<std::string>& inputs) {
    return network.add_node(op, inputs, tap.output + "_" + op).output(0);
  };
  const auto integers = [&](const Ints& values) {
    return network.add_constant(tap.output, Tensor::of_integers(values));
  };
  const auto control = [&](int64_t first, int64_t count) {
    Ints sizes(activation.type.rank(), 1);
    if (count > 1) sizes[activation.channel_axis.value()] = count;
    const std::string stretch =
        apply("Slice", {controls_name_, integers({tap.offset + first}), integers({tap.offset + first + count})});
    return apply("Reshape", {stretch, integers(sizes)});
  };
  const std::string lowest = control(0, 1);
  const std::string highest = control(1, 1);
  const std::string nearest = apply("Round", {apply("Mul", {splice.before, control(2 + tap.channels, tap.channels)})});
  const std::string step = control(2, tap.channels);
  const std::string rounded = apply("Mul", {apply("Min", {apply("Max", {nearest, lowest}), highest}), step});
  const std::string is_on = apply("Greater", {step, network.add_constant(tap.output, Tensor::scalar(0, DType::f32))});
  network.add_node("Where", {is_on, rounded, splice.before}, tap.output).set_output(0, splice.after);
}

void InstrumentedModel::run(std::span<const Sample> samples,
                            const std::function<void(size_t, const NamedTensors&)>& visit) {
  const std::vector<Port>& ports = model_->model().outputs;
  const auto first_tap = taps_.empty() ? ports.end() : std::ranges::find(ports, taps_[0].output, &Port::name);
  run_in_order(*model_, samples, {{controls_name_, controls_}}, first_tap - ports.begin(), visit);
}

void InstrumentedModel::observe(std::span<const Sample> samples,
                                const std::function<void(size_t, const Tensor&)>& visit,
                                const std::function<void(const NamedTensors&)>& visit_outputs) {
  run_in_order(*model_, samples, {{controls_name_, controls_}}, SIZE_MAX, [&](size_t, const NamedTensors& results) {
    for (size_t i = 0; i < taps_.size(); ++i) visit(i, results.at(taps_[i].output));
    visit_outputs(results);
  });
}

void InstrumentedModel::round_only(size_t activation, Quantization quantization, const PerChannel& factors) {
  const auto& [output, offset, channels] = taps_[activation];
  controls_ = Tensor(DType::f32, controls_.sizes());
  controls_.set_real(offset, INT8_MIN - quantization.zero);
  controls_.set_real(offset + 1, INT8_MAX - quantization.zero);
  for (int64_t c = 0; c < channels; ++c) {
    const double step = quantization.scale * factor_at(factors, c);
    controls_.set_real(offset + 2 + c, step);
    controls_.set_real(offset + 2 + channels + c, 1 / step);
  }
}

} // namespace ingot::translator::quantizer
