#include "frontend/tflite/subgraph.hpp"

#include "frontend/tflite/operation.hpp"
#include "ir/limits.hpp"

namespace ingot::translator::tflite {

Subgraph::Subgraph(Conversion& shared, Writer& output, int64_t index, Assignments& changes)
    : conversion(shared), writer(output), assigned(changes), index_(index),
      table_(entry(shared.model.subgraphs(), index, "subgraph")) {}

Refs Subgraph::run(const Refs& inputs) {
  const Ints ports = numbers(table_.inputs());
  if (ports.size() != inputs.size()) fail("subgraph {} takes {} inputs, not {}", index_, ports.size(), inputs.size());
  if (++conversion.depth > limits::nesting) fail("its subgraphs nest deeper than the limit of {}", limits::nesting);
  for (size_t i = 0; i < ports.size(); ++i) values_[ports[i]] = inputs[i];

  int64_t position = 0;
  for (const file::Operator* each : items(table_.operators())) {
    if (++conversion.operator_count > limits::nodes) fail("it expands to more than {} operators", limits::nodes);
    const Ints outputs = numbers(each->outputs());
    writer.label = outputs.empty() ? "operator" : name_of(outputs[0]);
    Operation operation(*this, *each);
    try {
      operation.convert();
    } catch (const Error& error) {
      if (conversion.depth > 2) throw;
      fail("operator {} of subgraph {} ({}): {}", position, index_, operation.name(), error.what());
    }
    ++position;
  }
  --conversion.depth;
  Refs results;
  for (const int64_t index : numbers(table_.outputs())) results.push_back(value(index));
  return results;
}

std::optional<Tensor> Subgraph::constant(int64_t index) const {
  return tensor(index).is_variable() ? std::nullopt : constant_of(tensor(index), conversion.model, conversion.bytes);
}

const std::string& Subgraph::name_of(int64_t index, const std::string& fallback) {
  if (!names_.contains(index)) {
    const std::string own = text_of(tensor(index).name());
    names_[index] = conversion.names.unique(own.empty() ? fallback : own);
  }
  return names_.at(index);
}

Ref Subgraph::value(int64_t index) {
  if (values_.contains(index)) return values_.at(index);
  if (tensor(index).is_variable()) return read(variable_key(index), tensor(index), text_of(tensor(index).name()));
  const std::optional<Tensor> elements = constant(index);
  if (!elements) fail("it is damaged: nothing gives the tensor {}", quoted_name(name_of(index)));
  writer.initialize({name_of(index)}, *elements);
  return values_[index] = {name_of(index)};
}

void Subgraph::define(int64_t index, const Ref& x) {
  if (values_.contains(index)) fail("it is damaged: the tensor {} is written twice", quoted_name(name_of(index)));
  // The results of an operator's own nodes are named after its label, and no other operator knows them.
  values_[index] = writer.named(x, name_of(index), x.name.starts_with(writer.label + "/"));
}

std::string Subgraph::variable_key(int64_t index) const {
  if (tensor(index).is_variable()) return text("tensor {} of subgraph {}", index, index_);
  if (tensor(index).type() != file::ElementType::resource || !values_.contains(index))
    fail("the tensor {} is no variable", quoted_name(text_of(tensor(index).name())));
  return values_.at(index).name;
}

void Subgraph::define_handle(int64_t index, const std::string& key) { values_[index] = {key}; }

Variable& Subgraph::variable(const std::string& key, const file::Tensor& like, const std::string& name) {
  if (!conversion.variables.contains(key)) {
    const Ints sizes = shape_of(like);
    if (element_count(to_shape(sizes)).value() > limits::table_entries)
      fail("a variable has the shape {}, and the limit is {} elements", to_string(sizes), limits::table_entries);
    const std::optional<Scales> scales = scales_of(like);
    const Tensor zero = Tensor::scalar(scales ? static_cast<double>(scales->zeros[0]) : 0, dtype_of(like));
    conversion.variables[key] = {{conversion.names.unique(name.empty() ? "variable" : name)},
                                 zero.strided_copy(sizes, Ints(sizes.size(), 0))};
  }
  return conversion.variables.at(key);
}

Ref Subgraph::read(const std::string& key, const file::Tensor& like, const std::string& name) {
  Variable& known = variable(key, like, name);
  known.is_used = true;
  return assigned.contains(key) ? assigned.at(key) : known.input;
}

} // namespace ingot::translator::tflite
