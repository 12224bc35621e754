// Loop and Scan.
#include <onnx/onnx_pb.h>

#include <algorithm>

#include "frontend/common/boundary_type.hpp"
#include "frontend/common/operand_values.hpp"
#include "frontend/onnx/extents.hpp"
#include "frontend/onnx/ops/control/loop_builder.hpp"
#include "ops/indexing/indexing.hpp"
#include "options.hpp"

namespace ingot::translator {
namespace {

const onnx::GraphProto& body_of(const Call& c, size_t inputs, size_t outputs) {
  if (!c.has("body")) fail("its attribute 'body' is missing");
  const onnx::GraphProto& body = c.attribute("body")->g();
  if (size_t(body.input_size()) < inputs || size_t(body.output_size()) < outputs) {
    fail("its body has {} inputs and {} outputs, but needs {} and {}", body.input_size(), body.output_size(), inputs,
         outputs);
  }
  return body;
}

/// Whether the body hands an input on untouched, as TensorFlow's loops do with all their weights and shapes.
bool passes_through(const onnx::GraphProto& body, size_t input, size_t output) {
  std::string name = body.output(int(output)).name();
  for (auto node = body.node().rbegin(); node != body.node().rend(); ++node) {
    if (node->op_type() == "Identity" && node->input_size() == 1 && node->output_size() == 1 &&
        node->output(0) == name) {
      name = node->input(0);
    }
  }
  return name == body.input(int(input)).name();
}

Value as_condition(const Datum& datum) {
  if (!datum.is_tensor()) fail("its condition is not a tensor");
  return cast(reshape(datum.parts[0], {}), DType::boolean);
}

/// `collected` are the node's outputs that have a row for each pass.
int64_t pass_bound(const Call& c, Value limit, const std::vector<size_t>& collected) {
  std::optional<int64_t> bound = largest_value(limit);
  const auto lower_to = [&](std::optional<int64_t> other) {
    if (other) bound = std::min(*other, bound.value_or(*other));
  };
  lower_to(c.options().max_iterations);
  for (const size_t output : collected) lower_to(chosen_bound(c, {output, 0}));
  if (!bound) {
    for (const size_t output : collected) lower_to(declared_extent(c, {output, 0}));
  }
  if (!bound && !collected.empty()) bound = ask_for_bound(c, collected[0], 0, "--max-iterations N");
  return std::min(bound.value_or(most_passes), most_passes);
}

Data loop(Call& c) {
  Graph& graph = c.graph();
  const size_t count = std::max<size_t>(c.input_count(), 2) - 2;
  const onnx::GraphProto& proto = body_of(c, 2 + count, 1 + std::max(count, c.output_count()));
  Data results(std::max(count, c.output_count()));
  LoopStart start{graph, 0, {}, {}};
  std::vector<size_t> collected;
  for (size_t i = 0; i < results.size(); ++i) {
    if (i >= count) {
      if (c.wants_output(i)) collected.push_back(i);
      continue;
    }
    if (!c.has_input(2 + i)) fail("its input number {} is missing", 2 + i);
    results[i] = c.datum(2 + i);
    if (!passes_through(proto, 2 + i, 1 + i)) {
      start.carried.push_back(results[i]);
      start.outputs.push_back(i);
    }
  }

  const Value limit = c.has_input(0) ? cast(reshape(c[0], {}), DType::i64) : size_scalar(graph, INT64_MAX);
  const int64_t bound = pass_bound(c, limit, collected);
  start.trips = measure(clamp(limit, 0, double(bound)), 0, bound, "trips");
  if (c.has_input(1)) start.condition = as_condition(c.datum(1));
  // With a trip count alone, ONNX ignores the body's condition.
  const bool heeds_body = c.has_input(1) || !c.has_input(0);

  const LoopResults last = build_loop(c, start, [&](Graph& body, const Dim& counter, const Data& carried) {
    Data inputs{size_scalar(body, counter), scalar(body, 1, DType::boolean)};
    for (size_t i = 0; i < count; ++i) {
      const auto position = std::ranges::find(start.outputs, i);
      inputs.push_back(position != start.outputs.end() ? carried[position - start.outputs.begin()]
                                                       : captured(results[i], body));
    }
    const Data outputs = c.import_body("body", body, inputs);
    LoopResults pass{.carried = {}, .condition = heeds_body ? as_condition(outputs[0]) : Value{}};
    for (const size_t i : start.outputs) pass.carried.push_back(outputs[1 + i]);
    for (const size_t i : collected) pass.collected.push_back(outputs[1 + i]);
    return pass;
  });

  if (largest_value(limit).value_or(INT64_MAX) > bound) {
    const Value was_cut_short = logical_and(last.condition, limit > double(bound));
    require_all(logical_not(was_cut_short), text("it takes more than its bound of {} passes", bound),
                Status::bound_exceeded);
  }
  for (size_t i = 0; i < start.outputs.size(); ++i) results[start.outputs[i]] = last.carried[i];
  for (size_t i = 0; i < collected.size(); ++i) results[collected[i]] = last.collected[i];
  return results;
}

Datum with_tensor(Datum datum, Value tensor) {
  datum.parts = {tensor};
  return datum;
}

Datum row_of(const Datum& rows, Graph& body, const Dim& position) {
  return with_tensor(rows, squeeze(slice(body.capture(rows.parts[0]), 0, position, 1), {0}));
}

/// An attribute with one number for each of `count` tensors, which are zero by default.
Ints one_for_each(const Call& c, const std::string& name, size_t count) {
  Ints values = c.integers(name, Ints(count, 0));
  if (values.size() < count) fail("its {} has {} entries, not {}", name, values.size(), count);
  return values;
}

Ints directions_of(const Call& c, const std::string& name, size_t count) {
  Ints directions = one_for_each(c, name, count);
  directions.resize(count);
  if (std::ranges::any_of(directions, [](int64_t each) { return each != 0 && each != 1; }))
    fail("its {} are {}, and each must be 0 or 1", name, to_string(directions));
  return directions;
}

/// Runs the body along the first axis of the last `directions.size()` operands. The others are the state.
Data scan_rows(const Call& c, Graph& graph, const Data& operands, const Dim& trips, const Ints& directions) {
  const size_t states = operands.size() - directions.size();
  body_of(c, operands.size(), std::max(states, c.output_count()));
  if (const auto most = c.options().max_iterations) {
    require_at_least(graph, *most, trips, text("it takes more than --max-iterations {}", *most),
                     Status::bound_exceeded);
  }
  LoopStart start{graph, trips, {operands.begin(), operands.begin() + int64_t(states)}, {}};
  for (size_t i = 0; i < states; ++i) start.outputs.push_back(i);

  LoopResults last = build_loop(c, start, [&](Graph& body, const Dim& counter, Data inputs) {
    for (size_t i = 0; i < directions.size(); ++i) {
      inputs.push_back(row_of(operands[states + i], body, directions[i] != 0 ? trips - 1 - counter : counter));
    }
    const Data outputs = c.import_body("body", body, inputs);
    const auto first_collected = outputs.begin() + int64_t(states);
    return LoopResults{{outputs.begin(), first_collected}, {first_collected, outputs.end()}};
  });
  last.carried.insert(last.carried.end(), last.collected.begin(), last.collected.end());
  return last.carried;
}

size_t scanned_count(const Call& c, size_t operands) {
  const int64_t count = c.integer("num_scan_inputs");
  if (count < 1 || count > int64_t(operands)) fail("it cannot scan {} of {} inputs", count, operands);
  return count;
}

Data scan(Call& c) {
  const size_t scanned = scanned_count(c, c.input_count());
  const size_t states = c.input_count() - scanned;
  const Ints axes = one_for_each(c, "scan_input_axes", scanned);
  const Dim trips = c[states].dim(axes[0]);
  Data operands = c.data();
  for (size_t i = 0; i < scanned; ++i) {
    const Value rows = move_axis(c[states + i], axes[i], 0);
    require_equal(c.graph(), rows.dim(0), trips, "the inputs that it scans differ in length");
    operands[states + i].parts = {rows};
  }
  Data results = scan_rows(c, c.graph(), operands, trips, directions_of(c, "scan_input_directions", scanned));

  const Ints output_axes = one_for_each(c, "scan_output_axes", results.size() - states);
  const Ints output_directions = directions_of(c, "scan_output_directions", results.size() - states);
  for (size_t i = 0; states + i < results.size(); ++i) {
    Value& rows = results[states + i].parts[0];
    if (output_directions[i] != 0) rows = slice(rows, 0, max(trips - 1, 0), trips, -1);
    rows = move_axis(rows, 0, output_axes[i]);
  }
  return results;
}

/// In opset 8 every operand has a batch axis first, and the sequences may differ in length.
Data scan_batch(Call& c) {
  const Values operands = c.inputs(1);
  const size_t scanned = scanned_count(c, operands.size());
  const size_t states = operands.size() - scanned;
  const Dim batch = operands[states].dim(0);
  const Dim steps = operands[states].dim(1);
  for (size_t i = 0; i < operands.size(); ++i) {
    require_equal(c.graph(), operands[i].dim(0), batch, "its inputs differ in their batch size");
    if (i >= states) require_equal(c.graph(), operands[i].dim(1), steps, "the inputs that it scans differ in length");
  }
  const Value lengths = c.has_input(0) ? conform(c[0], {batch}) : Value{};
  const Ints directions = directions_of(c, "directions", scanned);

  const auto scan_one = [&](Graph& body, const Dim& item, const Data& /*carried*/) {
    Data rows;
    for (size_t i = 1; i < c.input_count(); ++i) rows.push_back(row_of(c.datum(i), body, item));
    const Dim trips =
        lengths ? measure(row_of(lengths, body, item).parts[0], 0, steps.upper(), "steps", Status::invalid_value)
                : steps;
    require_at_least(body, steps, trips, "a sequence is longer than its input", Status::invalid_value);
    Data results = scan_rows(c, body, rows, trips, directions);
    for (size_t i = states; i < results.size(); ++i) {
      Value& part = results[i].parts[0];
      Shape rest = part.shape();
      rest[0] = steps - trips;
      part = concat({part, zeros(body, rest, part.dtype())}, 0);
    }
    return LoopResults{{}, results};
  };
  return build_loop(c, {c.graph(), batch, {}, {}}, scan_one).collected;
}

} // namespace

void add_loop_ops(Operators& ops) {
  ops.add("Loop", since(1), loop);
  ops.add("Scan", since(8), scan_batch);
  ops.add("Scan", since(9), scan);
}

} // namespace ingot::translator
