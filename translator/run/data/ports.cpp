#include "run/data/ports.hpp"

#include <algorithm>
#include <cmath>

#include "run/data/tensors.hpp"

namespace ingot::translator {
namespace {

using Part = Port::Part;

/// Sizes that no data has given are at their least.
Ints sizes_at(const Shape& shape, Bindings& sizes) {
  for (const Dim& extent : shape) {
    for (const SymbolPtr& symbol : extent.named_symbols()) sizes.emplace(symbol->name, symbol->lower);
  }
  return evaluate(shape, sizes);
}

/// Takes the sizes that are extents of their own. Those that are sums of others tell nothing.
void bind_sizes(const Port& port, const Tensor& tensor, Bindings& sizes) {
  for (int64_t axis = 0; axis < std::min(tensor.rank(), port.type.rank()); ++axis) {
    for (const SymbolPtr& symbol : port.type.shape[axis].named_symbols()) {
      if (Dim(symbol) == port.type.shape[axis]) sizes.emplace(symbol->name, tensor.sizes()[axis]);
    }
  }
}

Tensor bind_tensor(const Port& port, const Tensor& tensor, Bindings& sizes) {
  if (sizes_at(port.type.shape, sizes) != tensor.sizes()) {
    fail("the input {} is {}, but its data has the shape {}", quoted_name(port.name), to_string(port.type),
         to_string(tensor.sizes()));
  }
  return convert(tensor, port.type.dtype);
}

std::vector<Tensor> elements_of(const std::string& name, const NamedTensors& tensors) {
  std::vector<Tensor> elements;
  while (tensors.contains(element_key(name, std::ssize(elements)))) {
    elements.push_back(tensors.at(element_key(name, std::ssize(elements))));
  }
  return elements;
}

/// One row for each element of a sequence: its values, or its extents.
Tensor bind_sequence(const Port& port, const NamedTensors& inputs, Bindings& sizes) {
  Tensor rows(port.type.dtype, sizes_at(port.type.shape, sizes));
  const std::vector<Tensor> elements = elements_of(port.name, inputs);
  const int64_t capacity = rows.sizes()[0];
  if (std::ssize(elements) > capacity) {
    fail("the input {} takes up to {} tensors, but its data has {}", quoted_name(port.name), capacity, elements.size());
  }
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    const int64_t width = rows.count() / capacity;
    const bool is_shape = port.part == Part::shapes;
    const Tensor row =
        is_shape ? Tensor::of_integers(elements[i].sizes(), rows.dtype()) : convert(elements[i], rows.dtype());
    if (is_shape ? row.count() != width : row.count() > width) {
      fail("tensor {} of the input {} has the shape {}, which does not fit", i, quoted_name(port.name),
           to_string(elements[i].sizes()));
    }
    rows.copy_elements(i * width, row, 0, row.count());
  }
  return rows;
}

Tensor filled(const Type& type, double value) {
  return Tensor::scalar(value, type.dtype).reshaped(fixed_sizes(type.shape));
}

bool is_absent(const std::string& name, const NamedTensors& tensors) {
  const auto presence = tensors.find(presence_key(name));
  return presence != tensors.end() && presence->second.integer(0) == 0;
}

Tensor bind_port(const Port& port, bool is_state, const NamedTensors& inputs, Bindings& sizes) {
  const bool is_given = inputs.contains(port.part == Part::tensor ? port.name : length_key(port.name));
  if (port.part == Part::present) return filled(port.type, is_absent(port.name, inputs) ? 0 : 1);
  if (!is_given && !is_state && !is_absent(port.name, inputs))
    fail("there is no data for the input {}", quoted_name(port.name));
  if (port.part == Part::length) return filled(port.type, double(elements_of(port.name, inputs).size()));
  if (port.part != Part::tensor) return bind_sequence(port, inputs, sizes);
  if (is_given) return bind_tensor(port, inputs.at(port.name), sizes);
  return port.initial.value_or(Tensor(port.type.dtype, sizes_at(port.type.shape, sizes)));
}

void name_sequence(const std::string& name, std::span<const Tensor> parts, NamedTensors& named) {
  const Tensor& rows = parts[0];
  const Tensor& shapes = parts[1];
  const int64_t length = parts[2].integer(0);
  if (length < 0 || length > rows.sizes()[0]) fail("the output {} has a length of {}", quoted_name(name), length);
  named[length_key(name)] = Tensor::scalar(double(length), DType::i64);
  for (int64_t i = 0; i < length; ++i) {
    const int64_t rank = shapes.count() / shapes.sizes()[0];
    const int64_t width = rows.count() / rows.sizes()[0];
    Ints sizes = shapes.strided_copy({rank}, {1}, i * rank).integers();
    while (!sizes.empty() && sizes.back() == -1) sizes.pop_back();
    if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }) ||
        element_count(to_shape(sizes)).value() > width) {
      fail("tensor {} of the output {} has the shape {}", i, quoted_name(name), to_string(sizes));
    }
    named[element_key(name, i)] = rows.strided_copy(sizes, dense_strides(sizes), i * width);
  }
}

} // namespace

BoundInputs bind_inputs(const Model& model, const NamedTensors& inputs) {
  BoundInputs bound;
  // The tensors that are given decide the sizes of those that are not.
  for (const Port& port : model.inputs) {
    if (port.part == Part::tensor && inputs.contains(port.name)) bind_sizes(port, inputs.at(port.name), bound.sizes);
  }
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const bool is_state = std::ranges::count(model.graph->carried, i, &Carried::input) > 0;
    Tensor& tensor = bound.tensors.emplace_back(bind_port(model.inputs[i], is_state, inputs, bound.sizes));
    const Type& stored = model.graph->inputs()[i].type();
    if (model.inputs[i].is_cache) tensor = recast(tensor, stored, bound.sizes);
    if (const auto& ring = model.inputs[i].ring) tensor = into_ring(tensor, *ring, stored);
    if (stored.dtype != tensor.dtype())
      tensor = unpack(pack(tensor), stored.dtype, evaluate(stored.shape, bound.sizes));
  }
  return bound;
}

NamedTensors name_outputs(const Model& model, const std::vector<Tensor>& values, const Bindings& sizes) {
  NamedTensors named;
  for (size_t i = 0; i < values.size(); ++i) {
    if (model.outputs[i].part != Part::present) continue;
    named[presence_key(model.outputs[i].name)] = Tensor::scalar(values[i].real(0), DType::boolean);
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const auto& [name, type, part] = std::tie(model.outputs[i].name, model.outputs[i].type, model.outputs[i].part);
    if (is_absent(name, named)) continue;
    if (part == Part::elements) name_sequence(name, std::span(values).subspan(i, 3), named);
    if (part != Part::tensor) continue;
    const bool is_packed = values[i].dtype() != type.dtype;
    named[name] = is_packed ? unpack(bytes_of(values[i]), type.dtype, evaluate(type.shape, sizes)) : values[i];
    if (const auto& ring = model.outputs[i].ring) named[name] = out_of_ring(values[i], *ring, type);
  }
  return named;
}

std::vector<std::string> output_names(const Model& model) {
  std::vector<std::string> names;
  for (const Port& port : model.outputs) {
    if (!port.is_internal && (port.part == Part::tensor || port.part == Part::elements)) names.push_back(port.name);
  }
  return names;
}

std::vector<std::string> keys_of(const std::string& name, const NamedTensors& tensors) {
  std::vector<std::string> keys = {presence_key(name), length_key(name), name};
  std::erase_if(keys, [&](const std::string& key) { return !tensors.contains(key); });
  if (!tensors.contains(length_key(name))) return keys;
  for (int64_t i = 0; tensors.contains(element_key(name, i)); ++i) keys.push_back(element_key(name, i));
  return keys;
}

NamedTensors random_inputs(const Model& model, uint64_t seed, double fraction) {
  Bindings sizes;
  for (const SymbolPtr& size : model.sizes) {
    sizes[size->name] = size->lower + std::llround(fraction * double(size->upper - size->lower));
  }
  NamedTensors inputs;
  for (const Port& port : model.inputs) {
    if (port.part == Part::elements)
      fail("the input {} is a sequence, so give its data with --data", quoted_name(port.name));
    if (port.part != Part::tensor || port.is_internal) continue;
    Ints extents = evaluate(port.type.shape, sizes);
    if (port.time_axis && model.streaming) {
      // Long enough for each history to wrap around.
      const int64_t blocks = 4 + 2 * ceil_div(model.streaming->warm_up, model.streaming->block.upper()).value();
      extents[*port.time_axis] = blocks * port.type.shape[*port.time_axis].upper();
    }
    const uint64_t own_seed = seed * 1000 + inputs.size();
    inputs[port.name] = random_tensor(port.type.dtype, extents, own_seed);
  }
  return inputs;
}

} // namespace ingot::translator
