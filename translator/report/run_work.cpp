#include "report/run_work.hpp"

#include "run/data/ports.hpp"

namespace ingot::translator {

RunWork work_of_run(const Unit& unit, const NamedTensors& inputs) {
  RunWork work;
  Bindings sizes = bind_inputs(unit.model, inputs).sizes;
  const auto value_of = [&](const Dim& count) {
    for (const SymbolPtr& symbol : count.named_symbols()) {
      if (sizes.emplace(symbol->name, symbol->upper).second) work.is_estimate = true;
    }
    return std::max<int64_t>(count.evaluate(sizes), 0);
  };
  const auto bytes_of = [&](const std::vector<Type>& types) {
    int64_t total = 0;
    for (const Type& type : types) {
      int64_t bytes = byte_size(type.dtype);
      for (const Dim& extent : type.shape) bytes *= value_of(extent);
      total += bytes;
    }
    return total;
  };
  for (const LayerReport& layer : unit.generated.report.layers) {
    work.layers.push_back(
        {value_of(layer.multiply_adds_formula), bytes_of(layer.inputs) + bytes_of(layer.outputs) + layer.weight_bytes});
    work.multiply_adds += work.layers.back().multiply_adds;
    work.is_estimate |= layer.depth > 0;
  }
  return work;
}

} // namespace ingot::translator
