// Branches and loops, as C++'s own.
#include "ops/control.hpp"

#include "emit/functor.hpp"
#include "ops/indexing/ragged.hpp"

namespace ingot::translator {
namespace {

using Pointers = std::vector<std::string>;

Pointers input_pointers(Layer& layer, size_t first, size_t count) {
  Pointers pointers;
  for (size_t i = first; i < first + count; ++i) pointers.push_back(layer.pointer(layer.input(i)));
  return pointers;
}

Pointers output_pointers(Layer& layer, size_t count) {
  Pointers pointers;
  for (size_t i = 0; i < count; ++i) pointers.push_back(layer.pointer(layer.output(i)));
  return pointers;
}

void copy(Layer& layer, const Place& to, const Place& from) {
  if (to == from || element_count(to.layout.shape) == 0) return;
  layer.include("ingot/kernels/indexing/copy.hpp");
  layer.call("copy", views(layer, {to, from}, arrange_for_map({to.layout, from.layout})));
}

void emit_arm(const Branch& branch, size_t arm, Layer& layer) {
  const size_t first = branch.first_input(arm);
  for (const Carried pair : branch.arms[arm]->carried)
    copy(layer, layer.output(pair.output), layer.input(first + pair.input));
  layer.body(arm, input_pointers(layer, first, branch.arms[arm]->inputs().size()),
             output_pointers(layer, layer.node().types.size()));
}

void emit_branch(const Branch& branch, Layer& layer) {
  layer.open(text("if (*{})", layer.pointer(layer.input(0))));
  emit_arm(branch, 0, layer);
  layer.reopen("else");
  emit_arm(branch, 1, layer);
  layer.close();
}

void emit_flatten_padded(const FlattenPadded& /*flatten_padded*/, Layer& layer) {
  Layout start = Layout::dense(layer.input(0).layout.shape);
  start.offset = layer.output().layout.offset;
  copy(layer, {layer.output().buffer, start}, layer.input(0));
}

void emit_loop(const Loop& loop, Layer& layer) {
  for (size_t i = 0; i < loop.carried(); ++i) copy(layer, layer.output(i), layer.input(i));
  const Values& results = loop.body->outputs();
  const Pointers inputs = input_pointers(layer, 0, layer.node().inputs.size());
  Pointers outputs = output_pointers(layer, results.size());
  const std::string pass = layer.variable("pass");
  for (size_t i = loop.carried(); i < results.size(); ++i) {
    outputs[i] = text("({} + {} * ({}))", outputs[i], pass, layer.number(element_count(results[i].shape())));
  }

  const std::string goes_on = text("{} < {}", pass, layer.number(loop.trips));
  if (loop.is_conditional) {
    layer.statement(text("Index {} = 0;", pass));
    layer.open(text("for (; {} && *{}; ++{})", goes_on, outputs[loop.carried() - 1], pass));
  } else {
    layer.open(text("for (Index {0} = 0; {1}; ++{0})", pass, goes_on));
  }
  layer.define_size(loop.counter, pass);
  layer.body(0, inputs, outputs);
  layer.close();
  if (loop.is_conditional) layer.statement(text("*{} = {};", layer.pointer(layer.output(results.size())), pass));
}

} // namespace

void add_control_layers(Emitters& emitters) {
  emitters.add<Branch>(emit_branch);
  emitters.add<Loop>(emit_loop);
  emitters.add<FlattenPadded>(emit_flatten_padded);
}

} // namespace ingot::translator
