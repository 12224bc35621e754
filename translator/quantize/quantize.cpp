#include "quantize/quantize.hpp"

#include "quantize/folding.hpp"
#include "quantize/methods.hpp"

namespace ingot::translator::quantizer {
namespace {

void refuse_quantized(const Network& network) {
  for (const NodeProto& node : network.nodes) {
    for (const char* const word : {"uantize", "QLinear", "ConvInteger", "MatMulInteger", "MatMulNBits"}) {
      if (node.op_type().find(word) != std::string::npos)
        fail("the model is quantised already, as {} shows; start from its float version", describe(node));
    }
  }
}

/// The first that has scales for each channel, or for each block of 4-bit values.
int64_t opset_for(Format format) { return format == Format::int4 ? 21 : format == Format::int8 ? 13 : 7; }

} // namespace

std::string format_name(Format format) { return std::array{"int4", "int8", "float16", "float32"}[size_t(format)]; }

QuantizedModel quantize_model(const Source& source, const Options& options, Samples samples, const Settings& settings) {
  settings.on_step("Reading the model");
  Network network = read_network(source, options, opset_for(settings.weights_only.value_or(Format::int8)));
  refuse_quantized(network);
  fold_constants(network);
  const auto method = settings.weights_only ? quantize_weights : quantize_layers;
  QuantizedModel outcome = method(std::move(network), options, std::move(samples), settings);
  if (!outcome.why_unchanged.empty()) outcome.model = with_data_inside(source);
  return outcome;
}

} // namespace ingot::translator::quantizer
