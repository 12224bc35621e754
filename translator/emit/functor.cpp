#include "emit/functor.hpp"

#include "emit/expression.hpp"
#include "ingot/core/task_size.hpp"
#include "ops/elementwise/epilogue.hpp"

namespace ingot::translator {

std::string functor_name(Layer& layer, const MapProgram& program) {
  layer.include("ingot/kernels/map.hpp");
  return layer.define(functor_stem(program), "struct $" + functor_definition(program));
}

std::string epilogue_text(Layer& layer) {
  const Node& node = layer.node();
  const auto& primitive = *node.as<WithEpilogue>();
  layer.include("ingot/kernels/dense/epilogue.hpp");
  if (primitive.epilogue.empty()) return "NoEpilogue{}";
  std::vector<std::string> operands;
  for (size_t i = primitive.own_inputs(node.inputs.size()); i < node.inputs.size(); ++i) {
    const std::optional<Layout> matrix = as_matrix(layer.input(i).layout, node.types[0].shape);
    if (!matrix) throw std::logic_error("an epilogue's operand is no matrix");
    operands.push_back(layer.view({layer.input(i).buffer, *matrix}));
  }
  return text("epilogue<{}>({})", functor_name(layer, primitive.epilogue.program), join(operands));
}

Layouts layouts_of(const std::vector<Place>& places) {
  Layouts layouts;
  for (const Place& place : places) layouts.push_back(place.layout);
  return layouts;
}

std::vector<std::string> views(Layer& layer, const std::vector<Place>& places, const Layouts& layouts) {
  std::vector<std::string> texts;
  for (size_t i = 0; i < places.size(); ++i) texts.push_back(layer.view({places[i].buffer, layouts[i]}));
  return texts;
}

std::string threads_for(const Dim& elements) {
  return elements.upper() >= 2 * detail::task_elements ? Layer::threads() : "Serial{}";
}

} // namespace ingot::translator
