#include "frontend/onnx/extra_ports.hpp"

#include <bit>

#include "frontend/onnx/scope.hpp"
#include "ingot/kernels/signal/random.hpp"
#include "ir/ports.hpp"
#include "ops/named_op.hpp"

namespace ingot::translator {
namespace {

/// The seed, and the number of runs since it was set.
Value generator_state(Model& model) {
  if (!model.generator) model.generator = add_input(model, {"random", {DType::u64, {2}}});
  return model.graph->inputs()[*model.generator];
}

/// The one evaluator that runs its kernel: ONNX leaves the generator open, so the kernel's bits are its definition.
template <class T> void evaluate_draw(Evaluation& e, int64_t stream) {
  const auto flat = [](auto elements) { return ingot::view(elements.data(), dims(Index(elements.size()))); };
  draw_uniform(flat(e.inputs[0].elements<uint64_t>()), flat(e.outputs[0].elements<T>()), stream);
}

} // namespace

Value random_uniform(const Call& c, const Shape& shape, DType dtype) {
  const Importer& importer = c.scope().importer;
  Values key{c.graph().capture(generator_state(c.model()))};
  for (const Value counter : importer.loop_counters)
    key.push_back(reshape(cast(c.graph().capture(counter), DType::u64), {1}));

  // Dropout's seed is an integer, and that of the others a float.
  const double seed = !c.has("seed")        ? 0
                      : c.op() == "Dropout" ? static_cast<double>(c.integer("seed"))
                                            : c.real("seed");
  const int64_t stream = int64_t{std::bit_cast<int32_t>(static_cast<float>(seed))} << 32 | importer.node_count;
  const auto draw = dtype == DType::f64 ? evaluate_draw<double> : evaluate_draw<float>;
  return add_operation(
      {"draw_uniform", {{dtype, shape}}, [draw, stream](Evaluation& e) { draw(e, stream); }, {{"stream", stream}}},
      {concat(key, 0)})[0];
}

void label_columns(const Call& c, Value scores, const Tensor& labels) {
  if (&c.graph() == c.model().graph.get()) c.scope().importer.column_labels.emplace_back(scores, labels);
}

void finish_extra_ports(Importer& importer) {
  Model& model = importer.model;
  Graph& graph = *model.graph;
  const Values& outputs = graph.outputs();
  const std::unordered_map<Value, Tensor, ValueHash> labels(importer.column_labels.rbegin(),
                                                            importer.column_labels.rend());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (labels.contains(outputs[i])) model.outputs[i].labels = labels.at(outputs[i]);
  }
  if (!model.generator) return;
  carry(model, *model.generator, generator_state(model) + graph.add_constant(Tensor::of_integers({0, 1}, DType::u64)));
}

} // namespace ingot::translator
