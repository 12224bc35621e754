// Branches, loops and resource variables.
#include "frontend/tflite/operation.hpp"

namespace ingot::translator::tflite {
namespace {

/// Writes a subgraph's nodes where the writer is, and gives its outputs.
Refs call(const Operation& op, int64_t index, const Refs& inputs, Assignments& assigned) {
  const std::string label = op.writer.label;
  Refs results = Subgraph(op.subgraph.conversion, op.writer, index, assigned).run(inputs);
  op.writer.label = label;
  return results;
}

Refs raw_inputs(const Operation& op, size_t first) {
  Refs inputs;
  for (size_t i = first; i < op.inputs.size(); ++i) inputs.push_back(op.raw(i));
  return inputs;
}

Ref as_scalar(const Operation& op, const Refs& condition) {
  if (condition.size() != 1) fail("its condition has {} outputs", condition.size());
  return op.node("Reshape", {condition[0], Ints{}});
}

/// Ends a body with these results, and with the variables of `changed` as they are there.
void add_results(const Operation& op, const Refs& results, const Assignments& changed, const Assignments& assigned) {
  if (results.size() != op.outputs.size())
    fail("a subgraph gives {} outputs, not {}", results.size(), op.outputs.size());
  const auto add = [&](const Ref& x, DType dtype) {
    const Ref own = op.node("Identity", {x});
    declare(*op.writer.graph().add_output(), own.name, dtype);
  };
  for (size_t i = 0; i < results.size(); ++i) add(results[i], dtype_of(op.result(i)));
  for (const auto& [key, value] : changed) {
    const Variable& variable = op.subgraph.conversion.variables.at(key);
    add(assigned.contains(key) ? assigned.at(key) : variable.input, variable.initial.dtype());
  }
}

Assignments changes(const Assignments& before, Assignments after) {
  std::erase_if(after,
                [&](const auto& each) { return before.contains(each.first) && before.at(each.first) == each.second; });
  return after;
}

void give_results(const Operation& op, const char* name, const std::vector<Argument>& arguments,
                  const Attributes& attributes, const Assignments& changed) {
  const Refs results = op.writer.nodes(name, arguments, attributes, op.outputs.size() + changed.size());
  auto next = results.begin() + std::ssize(op.outputs);
  for (const auto& [key, value] : changed) op.subgraph.assigned[key] = *next++;
  for (size_t i = 0; i < op.outputs.size(); ++i) op.give_raw(results[i], i);
}

void branch(const Operation& op) {
  const file::Subgraphs& options = or_defaults(op.table.options_as_If());
  const Refs inputs = raw_inputs(op, 1);
  struct Arm {
    int64_t index;
    Assignments assigned;
    onnx::GraphProto graph{};
    Refs results{};
  };
  std::array arms{Arm{options.first(), op.subgraph.assigned}, Arm{options.second(), op.subgraph.assigned}};
  Assignments changed;
  for (Arm& arm : arms) {
    const Writer::Inside inside(op.writer, arm.graph);
    arm.graph.set_name("branch");
    arm.results = call(op, arm.index, inputs, arm.assigned);
    changed.merge(changes(op.subgraph.assigned, arm.assigned));
  }
  for (Arm& arm : arms) {
    const Writer::Inside inside(op.writer, arm.graph);
    add_results(op, arm.results, changed, arm.assigned);
  }
  if (op.outputs.empty() && changed.empty()) return;
  give_results(op, "If", {as_scalar(op, {op.raw(0)})}, {{"then_branch", arms[0].graph}, {"else_branch", arms[1].graph}},
               changed);
}

/// Carries the variables of `changed` beside the loop's own values, and gives those that it assigns.
Assignments write_loop_body(const Operation& op, onnx::GraphProto& body, const Assignments& changed) {
  const file::Subgraphs& options = or_defaults(op.table.options_as_While());
  const Writer::Inside inside(op.writer, body);
  body.set_name("loop");
  const auto take = [&](DType dtype) {
    Ref x{op.subgraph.conversion.names.unique(op.writer.label + "/carried")};
    declare(*body.add_input(), x.name, dtype);
    return x;
  };
  take(DType::i64);
  take(DType::boolean);
  Refs values;
  for (size_t i = 0; i < op.inputs.size(); ++i) values.push_back(take(op.dtype(i)));
  Assignments assigned = op.subgraph.assigned;
  for (const auto& [key, value] : changed)
    assigned[key] = take(op.subgraph.conversion.variables.at(key).initial.dtype());

  values = call(op, options.second(), values, assigned);
  const Ref goes_on = as_scalar(op, call(op, options.first(), values, assigned));
  declare(*body.add_output(), goes_on.name, DType::boolean);
  add_results(op, values, changed, assigned);
  return changes(op.subgraph.assigned, assigned);
}

void loop(const Operation& op) {
  const Refs inputs = raw_inputs(op, 0);
  const int64_t condition = or_defaults(op.table.options_as_While()).first();
  std::vector<Argument> arguments{Ref{}, as_scalar(op, call(op, condition, inputs, op.subgraph.assigned))};
  arguments.insert(arguments.end(), inputs.begin(), inputs.end());
  onnx::GraphProto body;
  // Only the body can tell which variables have to be carried.
  const Assignments changed = write_loop_body(op, body, {});
  if (!changed.empty()) write_loop_body(op, body = {}, changed);
  for (const auto& [key, value] : changed) {
    const Assignments& before = op.subgraph.assigned;
    arguments.emplace_back(before.contains(key) ? before.at(key) : op.subgraph.conversion.variables.at(key).input);
  }
  give_results(op, "Loop", arguments, {{"body", body}}, changed);
}

/// The subgraph gives variables the values that they have after a reset.
void call_once(const Operation& op) {
  Conversion& conversion = op.subgraph.conversion;
  onnx::GraphProto unused;
  const Writer::Inside inside(op.writer, unused);
  Assignments none;
  conversion.initializes = true;
  call(op, or_defaults(op.table.options_as_CallOnce()).value(), {}, none);
  conversion.initializes = false;
}

void name_variable(const Operation& op) {
  const file::VariableName& options = or_defaults(op.table.options_as_VariableName());
  op.result();
  op.subgraph.define_handle(op.outputs[0], text_of(options.container()) + text_of(options.name()));
}

std::string key_of(const Operation& op) {
  op.tensor(0);
  return op.subgraph.variable_key(op.inputs[0]);
}

void assign_variable(const Operation& op) {
  Variable& variable = op.subgraph.variable(key_of(op), op.tensor(1), key_of(op));
  if (!op.subgraph.conversion.initializes) {
    variable.is_used = true;
    op.subgraph.assigned[key_of(op)] = op.raw(1);
    return;
  }
  const std::optional<Tensor> initial = op.subgraph.constant(op.inputs[1]);
  if (!initial) fail("a variable's first value must be a constant");
  variable.initial = *initial;
}

} // namespace

void add_control_rules(Rules& rules) {
  rules.add(118, "IF", branch);
  rules.add(119, "WHILE", loop);
  rules.add(129, "CALL_ONCE", call_once);
  rules.add(142, "VAR_HANDLE", name_variable);
  rules.add(143, "READ_VARIABLE",
            [](const Operation& op) { op.give_raw(op.subgraph.read(key_of(op), op.result(), key_of(op))); });
  rules.add(144, "ASSIGN_VARIABLE", assign_variable);
}

} // namespace ingot::translator::tflite
