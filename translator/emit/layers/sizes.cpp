#include "ops/sizes.hpp"

#include "emit/layer.hpp"

namespace ingot::translator {
namespace {

void emit_sizes(const Sizes& sizes, Layer& layer) {
  for (size_t i = 0; i < sizes.elements.size(); ++i) {
    const std::string value = layer.number(sizes.elements[i]);
    layer.statement(
        text("{}[{}] = static_cast<{}>({});", layer.pointer(layer.output()), i, cpp_name(sizes.dtype), value));
  }
}

void emit_measure(const Measure& measure, Layer& layer) {
  const std::string value = "*" + layer.pointer(layer.input(0));
  layer.fail_if(text("{0} < {1} || {0} > {2}", value, measure.symbol->lower, measure.symbol->upper), measure.status);
  layer.define_size(measure.symbol, text("Index({})", value));
}

void emit_check(const Check& check, Layer& layer) {
  const std::string left = layer.number(check.left);
  const std::string right = layer.number(check.right);
  layer.fail_if(text("{} {} {}", left, check.relation == Check::Relation::equal ? "!=" : "<", right), check.status);
}

} // namespace

void add_sizes_layers(Emitters& emitters) {
  emitters.add<Sizes>(emit_sizes);
  emitters.add<Measure>(emit_measure);
  emitters.add<Check>(emit_check);
}

} // namespace ingot::translator
