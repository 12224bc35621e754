// Elementwise maps, and copies between layouts.
#include "emit/functor.hpp"
#include "ops/elementwise/map_program.hpp"
#include "ops/indexing/copy.hpp"

namespace ingot::translator {
namespace {

/// The threads where they help, the result, and the operands.
std::vector<std::string> arguments_of(Layer& layer, int64_t cost) {
  std::vector<Place> places{layer.output()};
  for (size_t i = 0; i < layer.node().inputs.size(); ++i) places.push_back(layer.input(i));
  std::vector<std::string> arguments = views(layer, places, arrange_for_map(layouts_of(places)));
  if (threads_for(element_count(places[0].layout.shape)) == Layer::threads()) {
    arguments.insert(arguments.begin(), Layer::threads());
  } else if (layer.must_call(cost)) {
    arguments.insert(arguments.begin(), "OutOfLine{}");
  }
  return arguments;
}

void emit_map(const Map& map, Layer& layer) {
  const std::string kernel = text("map<{}>", functor_name(layer, map.program));
  if (can_fail(map.program)) {
    layer.try_call(kernel, arguments_of(layer, cost_of(map.program)));
  } else {
    layer.call(kernel, arguments_of(layer, cost_of(map.program)));
  }
}

template <class Kind> void emit_copy(const Kind& /*copy*/, Layer& layer) {
  layer.include("ingot/kernels/indexing/copy.hpp");
  layer.call("copy", arguments_of(layer, 0));
}

} // namespace

void add_map_layers(Emitters& emitters) {
  emitters.add<Map>(emit_map);
  emitters.add<Copy>(emit_copy<Copy>);
  emitters.add<SetAside>(emit_copy<SetAside>);
}

} // namespace ingot::translator
