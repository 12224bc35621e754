#include "frontend/tflite/operation.hpp"

#include <flatbuffers/flexbuffers.h>

namespace ingot::translator::tflite {

void add_all_rules(Rules& table);

namespace {

constexpr int32_t custom_code = 32;

const Rules& rules() {
  static const Rules all = [] {
    Rules table;
    add_all_rules(table);
    return table;
  }();
  return all;
}

int32_t code_of(const file::OperatorCode& code) { return std::max<int32_t>(code.short_code(), code.code()); }

void refuse_accelerated(const std::string& name) {
  static const std::map<std::string, const char*> accelerators{{"ethos-u", "an Ethos-U NPU"},
                                                               {"edgetpu-custom-op", "an Edge TPU"},
                                                               {"NeutronGraph", "a Neutron NPU"},
                                                               {"vsi-npu", "a VeriSilicon NPU"},
                                                               {"DISPATCH_OP", "an NPU"}};
  if (accelerators.contains(name))
    fail("the file was compiled for {}; translate the one that it was compiled from", accelerators.at(name));
}

/// A node that is refused later, unless --custom-ops declares it or a cut leaves it out.
void add_foreign_node(const Operation& op) {
  std::vector<Argument> arguments;
  for (size_t i = 0; i < op.inputs.size(); ++i) arguments.emplace_back(op.has(i) ? op.raw(i) : Ref{});
  const Refs results = op.writer.nodes(op.name(), arguments, custom_attributes(op.table), op.outputs.size());
  op.writer.graph().mutable_node()->rbegin()->set_domain(custom_domain);
  for (size_t i = 0; i < results.size(); ++i) op.give_raw(results[i], i);
}

} // namespace

Attributes custom_attributes(const file::Operator& table) {
  const auto* stored = table.custom_options();
  // The copy is aligned, as a FlexBuffer must be.
  const std::vector<uint8_t> bytes = items(stored);
  std::vector<uint8_t> visited;
  if (bytes.empty() || !flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited)) return {};
  const flexbuffers::Map options = flexbuffers::GetRoot(bytes).AsMap();
  Attributes attributes;
  for (size_t i = 0; i < options.size(); ++i) {
    const flexbuffers::Reference value = options.Values()[i];
    const std::string key = options.Keys()[i].AsKey();
    if (value.IsFloat()) attributes[key] = value.AsDouble();
    if (value.IsIntOrUint() || value.IsBool()) attributes[key] = value.AsInt64();
    if (value.IsString()) attributes[key] = value.AsString().str();
  }
  return attributes;
}

Operation::Operation(Subgraph& owner, const file::Operator& stored)
    : subgraph(owner), writer(owner.writer), table(stored), inputs(numbers(stored.inputs())),
      outputs(numbers(stored.outputs())),
      code_(entry(owner.conversion.model.operator_codes(), stored.code_index(), "operator code")) {}

std::string Operation::name() const {
  const int32_t code = code_of(code_);
  if (code == custom_code) return text_of(code_.custom_name());
  return rules().builtin.contains(code) ? std::string(rules().builtin.at(code).name) : text("BUILTIN_{}", code);
}

void Operation::convert() {
  if (const auto rule = rules().builtin.find(code_of(code_)); rule != rules().builtin.end())
    return rule->second.rule(*this);
  if (const auto rule = rules().custom.find(name()); rule != rules().custom.end()) return rule->second(*this);
  refuse_accelerated(name());
  add_foreign_node(*this);
}

int64_t Operation::index_of(size_t input) const {
  if (!has(input)) fail("its input {} is missing", input);
  return inputs[input];
}

Ints Operation::shape(size_t input, std::optional<size_t> rank) const {
  Ints sizes = shape_of(tensor(input));
  if (sizes.size() != rank.value_or(sizes.size()))
    fail("its input {} has the shape {}, but needs {} axes", input, to_string(sizes), rank.value_or(0));
  return sizes;
}

Ref Operation::indices(size_t input) const { return node("Reshape", {writer.cast(raw(input), DType::i64), Ints{-1}}); }

Ints Operation::known(size_t input, std::optional<size_t> count) const {
  const std::optional<Tensor> elements = subgraph.constant(index_of(input));
  if (!elements || !is_integer(elements->dtype())) fail("its input {} must be constant integers", input);
  Ints values = elements->integers();
  if (values.size() != count.value_or(values.size()))
    fail("its input {} has {} elements, but needs {}", input, values.size(), count.value_or(0));
  if (std::ranges::any_of(values, [](int64_t value) { return value < INT32_MIN || value > INT32_MAX; }))
    fail("its input {} passes the range of int32", input);
  return values;
}

Ref Operation::bias(size_t input, size_t left, size_t right) const {
  const std::optional<Scales> first = scales_of(tensor(left));
  std::optional<Scales> product = scales_of(tensor(right));
  if (!first || !product || !is_integer(dtype(input))) return real(input);
  for (double& factor : product->factors) factor *= first->factors[0];
  return node("Mul", {writer.cast(raw(input), DType::f32), Tensor::of_reals(product->factors)});
}

Ref Operation::moved(size_t input) const {
  const bool is_alike = dtype(input) == dtype_of(result()) && scales_of(tensor(input)) == scales_of(result());
  return is_alike || !scales_of(result()) || !scales_of(tensor(input)) ? raw(input) : quantized(real(input), result());
}

const file::Tensor& Operation::result(size_t output) const {
  if (output >= outputs.size()) fail("its output {} is missing", output);
  return subgraph.tensor(outputs[output]);
}

void Operation::give(const Ref& x, file::Activation activation, size_t output) const {
  const DType dtype = scales_of(result(output)) ? DType::f32 : dtype_of(result(output));
  give_raw(quantized(activated(x, activation, dtype), result(output)), output);
}

void Operation::give_raw(const Ref& x, size_t output) const {
  result(output);
  subgraph.define(outputs[output], x);
}

Ref Operation::activated(const Ref& x, file::Activation activation, DType dtype) const {
  switch (activation) {
  case file::Activation::none: return x;
  case file::Activation::relu: return node("Relu", {x});
  case file::Activation::relu_n1_to_1: return node("Clip", {x, Tensor::scalar(-1, dtype), Tensor::scalar(1, dtype)});
  case file::Activation::relu6: return node("Clip", {x, Tensor::scalar(0, dtype), Tensor::scalar(6, dtype)});
  case file::Activation::tanh: return node("Tanh", {x});
  default: fail("it has the unknown activation {}", static_cast<int>(activation));
  }
}

Ref Operation::dequantized(const Ref& x, const file::Tensor& like) const {
  const std::optional<Scales> scales = scales_of(like);
  if (!scales) return x;
  const Ints sizes = scales->factors.size() > 1 ? Ints{std::ssize(scales->factors)} : Ints{};
  const Tensor factors = Tensor::of_reals(scales->factors).reshaped(sizes);
  // ONNX has no zero points of 32 bits.
  if (byte_size(dtype_of(like)) > 2)
    return node("Mul", {node("Sub", {writer.cast(x, DType::f32), static_cast<double>(scales->zeros[0])}), factors});
  return node("DequantizeLinear", {x, factors, Tensor::of_integers(scales->zeros, dtype_of(like)).reshaped(sizes)},
              {{"axis", scales->axis}});
}

Ref Operation::quantized(const Ref& x, const file::Tensor& like) const {
  const std::optional<Scales> scales = scales_of(like);
  if (!scales) return x;
  if (scales->factors.size() > 1) fail("its result has a scale for each channel");
  const auto zero = static_cast<double>(scales->zeros[0]);
  if (byte_size(dtype_of(like)) > 2)
    return writer.cast(node("Add", {node("Round", {node("Div", {x, scales->factors[0]})}), zero}), dtype_of(like));
  return node("QuantizeLinear", {x, scales->factors[0], Tensor::scalar(zero, dtype_of(like))});
}

} // namespace ingot::translator::tflite
