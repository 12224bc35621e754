#include "ops/custom.hpp"

#include "emit/layer.hpp"
#include "emit/literals.hpp"

namespace ingot::translator {
namespace {

struct CustomArgument {
  std::string type;
  std::string value;
};

CustomArgument reference(Layer& layer, const char* access, const Type& type, const std::string& pointer) {
  std::vector<std::string> extents;
  for (const Dim& extent : type.shape) extents.push_back(layer.number(extent));
  const std::string name = text("TensorRef<{}{}>", access, cpp_name(type.dtype));
  return {name, text("{}{{{}, {}, {{{}}}}}", name, pointer, type.rank(), join(extents))};
}

CustomArgument argument(Layer& layer, const CustomCall::Attribute& setting) {
  const Tensor& numbers = setting.numbers;
  if (setting.text) return {"const char*", string_literal(*setting.text)};
  if (setting.by_value) {
    const std::string type(cpp_name(numbers.dtype()));
    return {type, text("{}({})", type, element_literal(numbers, 0))};
  }
  return reference(layer, "const ", numbers.type(), numbers.count() > 0 ? layer.constant(numbers) : "nullptr");
}

void emit_custom_call(const CustomCall& call, Layer& layer) {
  std::vector<CustomArgument> arguments;
  for (size_t i = 0; i < layer.node().inputs.size(); ++i)
    arguments.push_back(reference(layer, "const ", layer.node().inputs[i].type(), layer.pointer(layer.input(i))));
  for (size_t i = 0; i < call.results.size(); ++i)
    arguments.push_back(reference(layer, "", call.results[i], layer.pointer(layer.output(i))));
  for (const CustomCall::Attribute& setting : call.settings) arguments.push_back(argument(layer, setting));
  if (call.scratch) arguments.push_back({"void*", layer.scratch()});

  std::vector<std::string> types;
  std::vector<std::string> values;
  for (const auto& [type, value] : arguments) {
    types.push_back(type);
    values.push_back(value);
  }
  layer.include("ingot/custom.hpp");
  layer.try_call(layer.import_function({call.header, call.function, types}), values);
}

} // namespace

void add_custom_layers(Emitters& emitters) { emitters.add<CustomCall>(emit_custom_call); }

} // namespace ingot::translator
