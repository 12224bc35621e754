#include "frontend/onnx/call.hpp"

#include <unordered_set>

#include "frontend/onnx/scope.hpp"
#include "ir/limits.hpp"
#include "ops/source.hpp"

namespace ingot::translator {
namespace {

using Attribute = onnx::AttributeProto;

/// The first files did not record an attribute's type.
int type_of(const Attribute& attribute, int expected) {
  return attribute.type() == Attribute::UNDEFINED ? expected : attribute.type();
}

const Attribute* find_attribute(const onnx::NodeProto& node, const std::string& name) {
  const auto found = std::ranges::find(node.attribute(), name, &Attribute::name);
  return found != node.attribute().end() ? &*found : nullptr;
}

/// The names of the model's inputs whose elements, not merely their shapes, decide a value.
std::vector<std::string> inputs_behind(Value value, const Model& model) {
  std::unordered_set<const Node*> seen;
  for (Values pending{value}; !pending.empty();) {
    const Value next = pending.back();
    pending.pop_back();
    if (!seen.insert(next.node).second) continue;
    pending.insert(pending.end(), next.node->inputs.begin(), next.node->inputs.end());
    if (next.from<Input>() == nullptr) continue;
    const Graph& graph = next.graph();
    const auto from_end = graph.inputs().end() - std::find(graph.inputs().begin(), graph.inputs().end(), next);
    if (from_end <= std::ssize(graph.captures())) pending.push_back(*(graph.captures().end() - from_end));
  }
  std::vector<std::string> names;
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    if (model.generator != i && seen.contains(model.graph->inputs()[i].node)) names.push_back(model.inputs[i].name);
  }
  return names;
}

} // namespace

Call::Call(Scope& scope, const onnx::NodeProto& node, int64_t opset, Data inputs)
    : scope_(scope), node_(node), opset_(opset), inputs_(std::move(inputs)) {}

const std::string& Call::op() const { return node_.op_type(); }
Graph& Call::graph() const { return scope_.graph; }
const Options& Call::options() const { return scope_.importer.options; }
Model& Call::model() const { return scope_.importer.model; }
void Call::warn(const std::string& message) const {
  model().warnings.push_back(text("{}: {}", describe(node_), message));
}

Value Call::operator[](size_t index) const {
  if (!has_input(index)) fail("its input number {} is missing", index);
  if (!inputs_[index].is_tensor())
    fail("its input {} is not a tensor", quoted_name(node_.input(static_cast<int>(index))));
  read_inputs_.insert(index);
  return inputs_[index].parts[0];
}

Datum Call::datum(size_t index) const {
  read_inputs_.insert(index);
  return has_input(index) ? inputs_[index] : Datum{};
}

const Data& Call::data() const {
  for (size_t index = 0; index < inputs_.size(); ++index) read_inputs_.insert(index);
  return inputs_;
}

Values Call::inputs(size_t first) const {
  Values values;
  for (size_t index = first; index < inputs_.size(); ++index) values.push_back((*this)[index]);
  return values;
}

DType Call::declared_dtype(size_t index) const {
  const DType held = (*this)[index].dtype();
  return inputs_[index].half.value_or(held);
}

size_t Call::output_count() const { return node_.output_size(); }
bool Call::wants_output(size_t index) const {
  return index < output_count() && !node_.output(static_cast<int>(index)).empty();
}

std::optional<std::vector<std::optional<int64_t>>> Call::declared_shape(size_t output) const {
  const onnx::ValueInfoProto* info =
      wants_output(output) ? scope_.declaration(node_.output(static_cast<int>(output))) : nullptr;
  if (info == nullptr) return std::nullopt;
  const Declaration declared = to_declaration(*info);
  if (!declared.shape) return std::nullopt;
  std::vector<std::optional<int64_t>> sizes;
  for (const DeclaredExtent& extent : *declared.shape) sizes.push_back(extent.size);
  return sizes;
}

void Call::refuse_unknown(size_t index) const {
  const std::vector<std::string> names = inputs_behind((*this)[index], model());
  std::vector<std::string> flags;
  for (const std::string& name : names) flags.push_back("--const " + shell_word(name + "=VALUE"));
  const std::string cure =
      names.empty() ? "fix the sizes that it depends on with --dim or --shape" : "add " + join(flags, " ");
  throw NeedsConstant(
      text("its input {} must be known when translating; {}", quoted_name(node_.input(static_cast<int>(index))), cure),
      names);
}

const Tensor& Call::known(size_t index) const {
  const Tensor* tensor = (*this)[index].constant();
  if (tensor == nullptr) refuse_unknown(index);
  return *tensor;
}

int64_t Call::known_length(size_t index) const {
  const Value list = (*this)[index];
  if (!is_fixed(list.shape())) refuse_unknown(index);
  return element_count(list.shape()).value();
}

int64_t Call::axis_list_length(size_t index) const {
  const int64_t length = known_length(index);
  if (length > limits::rank) {
    fail("its input {} has entries for {} axes, and the limit is {}", quoted_name(node_.input(static_cast<int>(index))),
         length, limits::rank);
  }
  return length;
}

Ints Call::known_axis_list(size_t index) const {
  axis_list_length(index);
  return known(index).integers();
}

int64_t Call::known_integer(size_t index) const { return known(index).reshaped({}).integer(0); }

std::vector<Dim> Call::sizes(size_t index) const {
  axis_list_length(index);
  if (auto sizes = known_sizes((*this)[index])) return std::move(*sizes);
  return to_shape(known(index).integers());
}

const Attribute* Call::attribute(const std::string& name) const {
  const Attribute* found = find_attribute(node_, name);
  if (found != nullptr) read_attributes_.insert(name);
  return found;
}

bool Call::has(const std::string& name) const { return find_attribute(node_, name) != nullptr; }

const Attribute& Call::typed_attribute(const std::string& name, int type) const {
  const Attribute* found = has(name) ? attribute(name) : default_attribute(*this, name);
  if (found == nullptr) fail("its attribute '{}' is missing", name);
  if (type_of(*found, type) != type) {
    fail("its attribute '{}' is {}, not {}", name, Attribute::AttributeType_Name(found->type()),
         Attribute::AttributeType_Name(type));
  }
  return *found;
}

int64_t Call::integer(const std::string& name, std::optional<int64_t> fallback) const {
  return fallback && !has(name) ? *fallback : typed_attribute(name, Attribute::INT).i();
}

bool Call::flag(const std::string& name, std::optional<int64_t> fallback) const {
  const int64_t value = integer(name, fallback);
  if (value != 0 && value != 1) fail("its attribute '{}' is {}, and must be 0 or 1", name, value);
  return value == 1;
}

double Call::real(const std::string& name, std::optional<double> fallback) const {
  return fallback && !has(name) ? *fallback : typed_attribute(name, Attribute::FLOAT).f();
}

std::string Call::string(const std::string& name, std::optional<std::string> fallback) const {
  return fallback && !has(name) ? *fallback : typed_attribute(name, Attribute::STRING).s();
}

std::string Call::choice(const std::string& name, const std::vector<std::string>& choices,
                         std::optional<std::string> fallback) const {
  std::string value = string(name, std::move(fallback));
  if (std::ranges::count(choices, value) == 0)
    fail("its attribute '{}' is {}, and must be one of {}", name, quoted_name(value), join(choices));
  return value;
}

Ints Call::integers(const std::string& name, std::optional<Ints> fallback) const {
  if (fallback && !has(name)) return *fallback;
  const auto& values = typed_attribute(name, Attribute::INTS).ints();
  return {values.begin(), values.end()};
}

std::vector<double> Call::reals(const std::string& name, std::optional<std::vector<double>> fallback) const {
  if (fallback && !has(name)) return *fallback;
  const auto& values = typed_attribute(name, Attribute::FLOATS).floats();
  return {values.begin(), values.end()};
}

std::vector<std::string> Call::strings(const std::string& name,
                                       std::optional<std::vector<std::string>> fallback) const {
  if (fallback && !has(name)) return *fallback;
  const auto& values = typed_attribute(name, Attribute::STRINGS).strings();
  return {values.begin(), values.end()};
}

Tensor Call::tensor(const std::string& name) const {
  const std::filesystem::path& model = scope_.importer.source.path;
  if (has(name) && attribute(name)->has_sparse_tensor()) return to_tensor(attribute(name)->sparse_tensor(), model);
  return to_tensor(typed_attribute(name, Attribute::TENSOR).t(), model);
}

DType Call::dtype(const std::string& name) const {
  // Cast of opset 1 spells its type out.
  onnx::TensorProto::DataType named{};
  return to_dtype(has(name) && onnx::TensorProto::DataType_Parse(attribute(name)->s(), &named) ? int64_t{named}
                                                                                               : integer(name));
}

std::optional<Ints> Call::attribute_or_input(const std::string& name, size_t index) const {
  if (has_input(index)) return known_axis_list(index);
  return has(name) ? std::optional(integers(name)) : std::nullopt;
}

Data Call::import_body(const std::string& name, Graph& body, const Data& inputs) const {
  const onnx::GraphProto& proto = typed_attribute(name, Attribute::GRAPH).g();
  if (proto.input_size() < std::ssize(inputs))
    fail("its {} takes {} inputs, not {}", name, proto.input_size(), inputs.size());
  Scope scope(scope_, body, proto);
  for (size_t i = 0; i < inputs.size(); ++i) scope.define(proto.input(static_cast<int>(i)).name(), inputs[i]);
  std::vector<std::string> outputs;
  for (const auto& output : proto.output()) outputs.push_back(output.name());
  return scope.run(proto.node(), outputs);
}

} // namespace ingot::translator
