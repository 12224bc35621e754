#include "frontend/onnx/ports.hpp"

#include "frontend/common/structure.hpp"
#include "ir/limits.hpp"
#include "ops/indexing/indexing.hpp"

namespace ingot::translator {
namespace {

using Part = Port::Part;

bool is_declared_optional(const Scope& scope, const std::string& name) {
  const onnx::ValueInfoProto* info = scope.declaration(name);
  return info != nullptr && info->type().has_optional_type();
}

const onnx::TypeProto& content_type(const onnx::ValueInfoProto& info) {
  return info.type().has_optional_type() ? info.type().optional_type().elem_type() : info.type();
}

DType dtype_of(const Declaration& input) {
  if (!input.dtype) fail("the input {} is not declared as a tensor with an element type", quoted_name(input.name));
  return *input.dtype;
}

Value add_input_port(Scope& scope, const std::string& name, const Type& type, Part part) {
  if (max_bytes(type) > limits::workspace_bytes) {
    fail("the input {} is {}, above the limit of {} bytes", quoted_name(name), to_string(type),
         limits::workspace_bytes);
  }
  scope.importer.model.inputs.push_back({name, type, part});
  return scope.graph.add_input(type);
}

/// Left out for an input that is not optional.
Value add_presence_port(Scope& scope, const std::string& name) {
  return is_declared_optional(scope, name) ? add_input_port(scope, name, {DType::boolean, {}}, Part::present) : Value{};
}

Datum perhaps_optional(const Datum& content, Value present) {
  return present ? make_optional(content, present, element_dtype(content)) : content;
}

/// The range of a sequence's length, and then those of its tensors' extents.
std::vector<SizeRange> sequence_ranges(Scope& scope, const Declaration& input) {
  const Options& options = scope.importer.options;
  std::vector<ExtentChoice> choices;
  if (const auto chosen = options.shapes.find(input.name); chosen != options.shapes.end()) choices = chosen->second;
  scope.importer.boundable.try_emplace(input.name);
  if (choices.empty() && options.bounds.contains(input.name)) {
    choices.push_back({SizeRange{0, options.bounds.at(input.name).at(0)}});
  } else if (choices.empty()) {
    choices.push_back({SizeRange{0, default_capacity}});
    scope.importer.model.notes.push_back(text("the sequence {} holds up to {} tensors; --bound {} sets that",
                                              quoted_name(input.name), default_capacity,
                                              shell_word(input.name + "=N")));
  }
  const bool is_complete = choices.size() > 1 || input.shape || choices[0].range == SizeRange{0, 0};
  if (choices.size() == 1 && input.shape) {
    for (const DeclaredExtent& extent : *input.shape) {
      choices.push_back(extent.size ? ExtentChoice{SizeRange{*extent.size, *extent.size}}
                                    : ExtentChoice{{}, extent.name});
    }
  }

  std::vector<SizeRange> ranges;
  for (const ExtentChoice& choice : choices) {
    if (choice.range) {
      ranges.push_back(*choice.range);
    } else if (options.dims.contains(choice.name)) {
      ranges.push_back(options.dims.at(choice.name));
    }
  }
  if (is_complete && ranges.size() == choices.size()) return ranges;
  if (ranges.front().upper == 0) return {ranges.front()};
  fail(
      "the model leaves the shapes in the sequence {} open. Give the range of its length, and then a number or a range "
      "for each axis:\n  --shape {}",
      quoted_name(input.name), shell_word(input.name + "=0..16xN..."));
}

Values add_output_ports(Scope& scope, const std::string& name, const Datum& content, DType dtype) {
  const Declaration declared =
      scope.declaration(name) != nullptr ? to_declaration(*scope.declaration(name)) : Declaration{};
  const DType meant = declared.dtype.value_or(content.half.value_or(dtype));
  Values values;
  const auto add = [&](Value value, Part part) {
    if (is_half(meant) && value.dtype() == DType::f32) value = cast(value, meant);
    scope.importer.model.outputs.push_back({name, value.type(), part});
    values.push_back(value);
  };
  if (!is_sequence(content)) {
    add(content ? content.parts[0] : zeros(scope.graph, {0}, dtype), Part::tensor);
    return values;
  }
  const Table found = content.parts.empty() ? Table::empty(scope.graph, {dtype}) : Table::of(content);
  const Table table = found.resized(found.element, std::max<int64_t>(found.length.upper(), 1));
  add(table.rows, Part::elements);
  add(table.shapes, Part::shapes);
  add(size_scalar(scope.graph, table.length), Part::length);
  return values;
}

} // namespace

std::set<std::string_view> tensor_names(const onnx::GraphProto& graph) {
  std::set<std::string_view> names;
  for (const auto& input : graph.input()) names.insert(input.name());
  for (const auto& weight : graph.initializer()) names.insert(weight.name());
  for (const auto& node : graph.node()) names.insert(node.output().begin(), node.output().end());
  return names;
}

bool is_declared_sequence(const Scope& scope, const std::string& name) {
  const onnx::ValueInfoProto* info = scope.declaration(name);
  return info != nullptr && content_type(*info).has_sequence_type();
}

Datum add_tensor_input(Scope& scope, const Declaration& input, const Shape& shape) {
  const Datum content = widened(add_input_port(scope, input.name, {dtype_of(input), shape}, Part::tensor));
  return perhaps_optional(content, add_presence_port(scope, input.name));
}

Datum add_sequence_input(Scope& scope, const Declaration& input) {
  if (!content_type(*scope.declaration(input.name)).sequence_type().elem_type().has_tensor_type()) {
    fail("the input {} is a sequence of something other than tensors, which is not supported", quoted_name(input.name));
  }
  const std::vector<SizeRange> ranges = sequence_ranges(scope, input);
  CommonType element{dtype_of(input)};
  Ints lowest;
  Ints highest;
  for (size_t i = 1; i < ranges.size(); ++i) {
    element.extents.push_back(
        CommonExtent::between(lowest.emplace_back(ranges[i].lower), highest.emplace_back(ranges[i].upper)));
  }
  const int64_t capacity = std::max<int64_t>(ranges[0].upper, 1);
  const Datum rows =
      widened(add_input_port(scope, input.name, {element.dtype, {capacity, element.room()}}, Part::elements));
  const Value shapes = add_input_port(scope, input.name, {DType::i64, {capacity, element.rank()}}, Part::shapes);
  Value count = add_input_port(scope, input.name, {DType::i64, {}}, Part::length);
  const Value present = add_presence_port(scope, input.name);
  if (present) count = where(present, count, double(ranges[0].lower));
  element.dtype = rows.parts[0].dtype();

  const Dim length = measure(count, ranges[0].lower, ranges[0].upper, input.name, Status::size_out_of_range);
  if (length == 0) return perhaps_optional(make_list({}, element.dtype, rows.half), present);
  if (element.rank() > 0) {
    const Value used = slice(shapes, 0, 0, length);
    const auto limit = [&](const Ints& extents) { return scope.graph.add_constant(Tensor::of_integers(extents)); };
    require_all(logical_and(limit(lowest) <= used, used <= limit(highest)), "", Status::size_out_of_range);
  }
  return perhaps_optional(Table{element, rows.parts[0], shapes, length}.datum(rows.half), present);
}

Values add_output(Scope& scope, const std::string& name, const Datum& datum) {
  const onnx::ValueInfoProto* info = scope.declaration(name);
  const bool is_typed = info != nullptr && info->type().value_case() != onnx::TypeProto::VALUE_NOT_SET;
  const bool stays_optional = is_typed ? is_declared_optional(scope, name) : is_optional(datum);
  if (!datum) fail("the output {} has no value", quoted_name(name));
  Values values =
      add_output_ports(scope, name, stays_optional ? content_of(datum) : present_content(datum), element_dtype(datum));
  if (stays_optional) {
    values.push_back(presence(datum, scope.graph));
    scope.importer.model.outputs.push_back({name, values.back().type(), Part::present});
  }
  return values;
}

} // namespace ingot::translator
