#include "quantize/validator.hpp"

#include <numbers>

#include "ops/integer/quantize.hpp"
#include "quantize/instrumented_model.hpp"

namespace ingot::translator::quantizer {
namespace {

/// An order in which any stretch of the samples is spread evenly over all of them.
Samples interleaved(Samples samples) {
  const auto place_of = [](int64_t i) { return std::fmod(double(i) * std::numbers::phi, 1.0); };
  Ints order = axis_range(0, std::ssize(samples));
  std::ranges::sort(order, {}, place_of);
  return permute(samples, order);
}

Tensor quantized_input(const Tensor& reals, PortQuantization port) {
  Tensor values(DType::i8, reals.sizes());
  const Quantization quantization{port.scale, port.zero_point};
  for (int64_t i = 0; i < reals.count(); ++i)
    values.set_integer(i, quantization.quantize(float(reals.real(i)), INT8_MIN, INT8_MAX));
  return values;
}

Tensor dequantized_output(const Tensor& values, PortQuantization port) {
  Tensor reals(DType::f32, values.sizes());
  const Quantization quantization{port.scale, port.zero_point};
  for (int64_t i = 0; i < values.count(); ++i) reals.set_real(i, quantization.real(values.integer(i)));
  return reals;
}

NamedTensors with_ports_converted(NamedTensors tensors, const PortQuantizations& ports,
                                  Tensor (*conversion)(const Tensor&, PortQuantization)) {
  for (auto& [name, tensor] : tensors) {
    if (ports.contains(name)) tensor = conversion(tensor, ports.at(name));
  }
  return tensors;
}

} // namespace

void run_in_order(LoadedModel& model, std::span<const Sample> samples, const NamedTensors& controls, size_t outputs,
                  const std::function<void(size_t, const NamedTensors&)>& visit) {
  model.reset();
  for (size_t i = 0; i < samples.size(); ++i) {
    NamedTensors inputs = samples[i].inputs;
    inputs.insert(controls.begin(), controls.end());
    NamedTensors results;
    try {
      results = model.run(std::move(inputs), outputs);
    } catch (const Error& error) {
      fail("cannot use {}: {}", samples[i].origin(), error.what());
    }
    visit(i, results);
  }
}

Validator::Validator(const Network& network, Options options, Toolchain toolchain, Samples samples)
    : network_(network), options_(std::move(options)), toolchain_(std::move(toolchain)),
      samples_(options_.states.empty() ? interleaved(std::move(samples)) : std::move(samples)),
      split_(samples_.size() - samples_.size() / 3) {}

void Validator::record(InstrumentedModel& instrumented, const std::function<void(size_t, const Tensor&)>& visit) {
  // State is judged by what it does to later outputs, unless there are no others.
  std::vector<std::string> outputs = chosen_outputs(network_, options_);
  if (outputs.size() > options_.states.size()) {
    for (const StatePair& pair : options_.states) std::erase(outputs, pair.output);
  }
  const auto keep = [&](const NamedTensors& results) {
    NamedTensors& expected = expected_.emplace_back();
    for (const std::string& output : outputs) {
      for (const std::string& key : keys_of(output, results)) expected[key] = results.at(key);
    }
  };
  instrumented.observe(calibration(), visit, keep);
  for (const auto& [name, tensor] : instrumented.state()) samples_[split_].inputs[name] = tensor;
  instrumented.run(held_back(), [&](size_t, const NamedTensors& results) { keep(results); });
  parts_ = parts_of(network_, options_, outputs, std::span(expected_).first(split_));
}

std::vector<OutputError> Validator::errors_of(InstrumentedModel& instrumented, size_t samples) const {
  ErrorMeter meter(parts_);
  instrumented.run(calibration().first(samples),
                   [&](size_t i, const NamedTensors& results) { meter.add(expected_[i], results); });
  return meter.errors();
}

std::vector<OutputError> Validator::errors_of(const Source& source, const PortQuantizations& ports) const {
  LoadedModel model(import_model(source, options_), options_, toolchain_);
  Samples samples(held_back().begin(), held_back().end());
  for (Sample& sample : samples) sample.inputs = with_ports_converted(sample.inputs, ports, quantized_input);
  ErrorMeter meter(parts_);
  run_in_order(model, samples, {}, SIZE_MAX, [&](size_t i, const NamedTensors& results) {
    meter.add(expected_[split_ + i], with_ports_converted(results, ports, dequantized_output));
  });
  return meter.errors();
}

const OutputError& worst_of(const std::vector<OutputError>& errors) {
  return *std::ranges::max_element(errors, {}, &OutputError::bound);
}

} // namespace ingot::translator::quantizer
