#include "passes/quantization/quantized_ports.hpp"

#include <algorithm>
#include <utility>

#include "ops/dense/pool.hpp"
#include "ops/indexing/view.hpp"
#include "ops/integer/quantize.hpp"
#include "ops/named_op.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// Where the quantised values of `x` come from.
Value origin_of(Value x) {
  while (x.from<ViewPrimitive>() != nullptr || x.from<Pool>() != nullptr) x = x.operand(0);
  return x;
}

Type packed_type(const Type& type) {
  return {DType::u8, {ceil_div(element_count(type.shape) * bit_size(type.dtype), 8)}};
}

Value packed(Value x) {
  const int64_t bits = bit_size(x.dtype());
  const auto evaluator = [bits](Evaluation& evaluation) {
    const std::span<const uint8_t> fields = std::as_const(evaluation.inputs[0]).elements<uint8_t>();
    for (int64_t i = 0; i < std::ssize(fields); ++i) {
      evaluation.outputs[0].elements<uint8_t>()[i * bits / 8] |= (fields[i] % (1U << bits)) << (i * bits % 8);
    }
  };
  return add_operation(
      {.name = "pack_bits", .results = {packed_type(x.type())}, .evaluator = evaluator, .attributes = {{"bits", bits}}},
      {x})[0];
}

Value unpacked(Value bytes, const Type& type) {
  const int64_t bits = bit_size(type.dtype);
  const auto evaluator = [bits](Evaluation& evaluation) {
    Tensor& result = evaluation.outputs[0];
    for (int64_t i = 0; i < result.count(); ++i) {
      const int64_t field = (evaluation.inputs[0].integer(i * bits / 8) >> (i * bits % 8)) % (1 << bits);
      if (is_integer(result.dtype())) {
        result.set_integer(i, field);
      } else {
        result.bytes()[i] = static_cast<std::byte>(field);
      }
    }
  };
  return add_operation(
      {.name = "unpack_bits", .results = {type}, .evaluator = evaluator, .attributes = {{"bits", bits}}}, {bytes})[0];
}

/// The input keeps its node, and its readers get what is unpacked from it.
void unpack_input(Graph& graph, Value input) {
  const Type declared = std::exchange(input.node->types[0], packed_type(input.type()));
  if (input.uses() == 0) return;
  const size_t earlier = graph.nodes().size();
  const Value elements = unpacked(input, declared);
  for (size_t i = 0; i < earlier; ++i) {
    for (Value& operand : graph.nodes()[i]->inputs) {
      if (operand != input) continue;
      operand = elements;
      --input.node->uses[0];
      ++elements.node->uses[0];
    }
  }
  Values outputs = graph.outputs();
  std::ranges::replace(outputs, input, elements);
  graph.set_outputs(outputs);

  std::vector<Node*> order;
  for (size_t i = 0; i < earlier; ++i) {
    order.push_back(graph.nodes()[i].get());
    if (order.back() == input.node) order.push_back(elements.node);
  }
  reorder(graph, order);
}

} // namespace

void describe_quantized_ports(Model& model) {
  const Graph& graph = *model.graph;
  for (const auto& node : graph.nodes()) {
    const auto* dequantize = node->as<Dequantize>();
    if (dequantize == nullptr) continue;
    const auto position =
        static_cast<size_t>(std::ranges::find(graph.inputs(), origin_of(node->inputs[0])) - graph.inputs().begin());
    if (position < model.inputs.size() && !model.inputs[position].quantization) {
      model.inputs[position].quantization = {dequantize->quantization.scale, dequantize->quantization.zero};
    }
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    const auto* quantize = origin_of(graph.outputs()[i]).from<Quantize>();
    if (quantize != nullptr && is_byte(graph.outputs()[i].dtype())) {
      model.outputs[i].quantization = {quantize->quantization.scale, quantize->quantization.zero};
    }
  }
}

void pack_narrow_ports(Model& model) {
  Graph& graph = *model.graph;
  graph.current_origins.clear();
  const auto is_packed = [&](const Port& port, Value value, bool is_state) {
    if (bit_size(value.dtype()) >= 8 || value.dtype() == DType::boolean) return false;
    if (is_fixed(value.shape()) && !is_state && port.part == Port::Part::tensor) return true;
    model.notes.push_back(
        text("{} takes a byte for each element: only plain tensors of fixed shape are packed", quoted_name(port.name)));
    return false;
  };
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const bool is_state = std::ranges::count(graph.carried, i, &Carried::input) > 0;
    if (is_packed(model.inputs[i], graph.inputs()[i], is_state)) unpack_input(graph, graph.inputs()[i]);
  }
  Values outputs = graph.outputs();
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    const bool is_state = std::ranges::count(graph.carried, i, &Carried::output) > 0;
    if (is_packed(model.outputs[i], outputs[i], is_state)) outputs[i] = packed(outputs[i]);
  }
  graph.set_outputs(outputs);
}

} // namespace ingot::translator
