#include "ops/custom.hpp"

#include "emit/layer.hpp"
#include "emit/literals.hpp"

namespace ingot::translator {
namespace {

std::string reference(Layer& layer, const char* access, const Type& type, const std::string& pointer) {
  std::vector<std::string> extents;
  for (const Dim& extent : type.shape) extents.push_back(layer.number(extent));
  return text("TensorRef<{}{}>{{{}, {}, {{{}}}}}", access, cpp_name(type.dtype), pointer, type.rank(), join(extents));
}

std::string argument(Layer& layer, const CustomCall::Attribute& setting) {
  const Tensor& numbers = setting.numbers;
  if (setting.text) return string_literal(*setting.text);
  if (setting.by_value) return text("{}({})", cpp_name(numbers.dtype()), element_literal(numbers, 0));
  return reference(layer, "const ", numbers.type(), numbers.count() > 0 ? layer.constant(numbers) : "nullptr");
}

void emit_custom_call(const CustomCall& call, Layer& layer) {
  std::vector<std::string> arguments;
  for (size_t i = 0; i < layer.node().inputs.size(); ++i)
    arguments.push_back(reference(layer, "const ", layer.node().inputs[i].type(), layer.pointer(layer.input(i))));
  for (size_t i = 0; i < call.results.size(); ++i)
    arguments.push_back(reference(layer, "", call.results[i], layer.pointer(layer.output(i))));
  for (const CustomCall::Attribute& setting : call.settings) arguments.push_back(argument(layer, setting));
  if (call.scratch) arguments.push_back(layer.scratch());

  layer.include("ingot/custom.hpp");
  layer.include(call.header);
  layer.try_call("::" + call.function, arguments);
}

} // namespace

void add_custom_layers(Emitters& emitters) { emitters.add<CustomCall>(emit_custom_call); }

} // namespace ingot::translator
