#include "ir/evaluator.hpp"

#include <unordered_map>

#include "ops/source.hpp"

namespace ingot::translator {

std::vector<Tensor> evaluate(const Primitive& primitive, std::vector<Tensor> inputs,
                             const std::vector<Type>& output_types, Bindings& bindings) {
  Evaluation evaluation{std::move(inputs), {}, bindings};
  bool has_work = primitive.has_effect() || output_types.empty();
  for (const Type& type : output_types) {
    has_work |= evaluation.outputs.emplace_back(type.dtype, evaluate(type.shape, bindings)).count() > 0;
  }
  if (has_work) primitive.evaluate(evaluation);
  return std::move(evaluation.outputs);
}

std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs, Bindings& bindings) {
  struct Result {
    Tensor tensor;
    int64_t unread;
  };
  std::unordered_map<Value, Result, ValueHash> results;
  const auto keep = [&](Value value, const Tensor& tensor) {
    if (value.uses() > 0) results[value] = {tensor, value.uses()};
  };
  const auto read = [&](const Values& values) {
    std::vector<Tensor> tensors;
    for (const Value value : values) {
      Result& result = results.at(value);
      tensors.push_back(result.tensor);
      if (--result.unread == 0) results.erase(value);
    }
    return tensors;
  };

  for (size_t i = 0; i < inputs.size(); ++i) keep(graph.inputs()[i], inputs[i]);
  for (const auto& node : graph.nodes()) {
    if (node->as<Input>() != nullptr) continue;
    const std::vector<Tensor> outputs = evaluate(*node->primitive, read(node->inputs), node->types, bindings);
    for (size_t i = 0; i < outputs.size(); ++i) keep(node->output(i), outputs[i]);
  }
  return read(graph.outputs());
}

std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs) {
  if (inputs.size() != graph.inputs().size())
    fail("the model takes {} inputs, not {}", graph.inputs().size(), inputs.size());
  Bindings bindings;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Type& type = graph.inputs()[i].type();
    bool fits = type.dtype == inputs[i].dtype() && type.rank() == inputs[i].rank();
    for (int64_t axis = 0; fits && axis < type.rank(); ++axis) {
      const Dim& dim = type.shape[axis];
      const int64_t size = inputs[i].sizes()[axis];
      if (!dim.is_constant()) bindings.emplace(to_string(dim), size);
      fits = size >= dim.lower() && size <= dim.upper() && dim.evaluate(bindings) == size;
    }
    if (!fits)
      fail(Status::size_out_of_range, "input {} is {}, not {}", i, to_string(inputs[i].type()), to_string(type));
  }
  return evaluate(graph, inputs, bindings);
}

} // namespace ingot::translator
