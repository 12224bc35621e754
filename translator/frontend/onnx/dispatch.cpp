// Finds the definition of a node's operator: a rule, a function of the model, or a function of ONNX.
#include <onnx/defs/schema.h>

#include "frontend/onnx/scope.hpp"
#include "ir/limits.hpp"

namespace ingot::translator {

void add_all_ops(Operators& table);

namespace {

const onnx::OpSchema* find_schema(const onnx::NodeProto& node, int64_t opset) {
  return onnx::OpSchemaRegistry::Schema(node.op_type(), static_cast<int>(opset), canonical_domain(node.domain()));
}

bool has_function(const onnx::OpSchema* schema) {
  return schema != nullptr && (schema->HasFunction() || schema->HasContextDependentFunction());
}

/// The rules were checked against the opsets of ONNX 1.24. The library's schemas may end earlier, so a rule gives its
/// own default for an attribute that is newer than opset 27.
void require_known_opset(const std::string& domain, int64_t opset) {
  static const Opsets newest{
      {"", 29}, {"ai.onnx.ml", 5}, {"ai.onnx.preview", 1}, {"ai.onnx.preview.training", 1}, {"ai.onnx.training", 1}};
  if (const auto known = newest.find(domain); known != newest.end() && opset > known->second) {
    fail("the model uses opset {} of {}, and ingot knows it up to {}; export the model with an older opset", opset,
         domain.empty() ? "ONNX" : domain, known->second);
  }
}

const onnx::OpSchema::FormalParameter* parameter(const std::vector<onnx::OpSchema::FormalParameter>& all,
                                                 size_t index) {
  return all.empty() ? nullptr : &all[std::min(index, all.size() - 1)];
}

/// A float32 result stands for 16-bit floats if an input that shares its type variable does.
void inherit_half(const Call& call, const onnx::OpSchema* schema, Data& results) {
  for (size_t input = 0; input < call.input_count(); ++input) {
    const std::optional<DType> half = call.datum(input).half;
    if (!half) continue;
    for (size_t output = 0; output < results.size(); ++output) {
      Datum& result = results[output];
      if (result.half || !result.is_tensor() || result.parts[0].dtype() != DType::f32) continue;
      const auto* from = schema != nullptr ? parameter(schema->inputs(), input) : nullptr;
      const auto* to = schema != nullptr ? parameter(schema->outputs(), output) : nullptr;
      if (from == nullptr || to == nullptr || (from->GetTypeStr() == to->GetTypeStr() && from->GetIsHomogeneous())) {
        result.half = half;
      }
    }
  }
}

enum class DefinedBy : uint8_t { model, schema };

Data inline_function(const Call& call, const onnx::NodeProto& node, const onnx::FunctionProto& function,
                     DefinedBy defined_by) {
  Scope scope(call.scope(), function, node);
  scope.is_internal = defined_by == DefinedBy::schema;
  for (int i = 0; i < function.input_size(); ++i) scope.define(function.input(i), call.datum(i));
  std::vector<std::string> outputs;
  for (int i = 0; i < function.output_size(); ++i) outputs.push_back(call.wants_output(i) ? function.output(i) : "");
  return scope.run(function.node(), outputs);
}

/// Counts the nodes that inlining makes, in time that grows only with the file.
class ExpansionCounter {
public:
  explicit ExpansionCounter(const Importer& importer) : importer_(importer) {}

  int64_t count(const Nodes& nodes, int64_t depth = 0) {
    int64_t total = 0;
    for (const onnx::NodeProto& node : nodes) {
      const onnx::FunctionProto* function = depth < limits::nesting ? importer_.function(node) : nullptr;
      if (function != nullptr && known_.emplace(function, 0).second)
        known_[function] = count(function->node(), depth + 1);
      total += 1 + (function != nullptr ? known_[function] : 0);
      for (const auto& attribute : node.attribute()) total += count(attribute.g().node(), depth + 1);
      if (total > limits::nodes) fail("the model expands to more than {} nodes", limits::nodes);
    }
    return total;
  }

private:
  const Importer& importer_;
  std::map<const onnx::FunctionProto*, int64_t> known_;
};

Data inline_local_function(const Call& call, const onnx::FunctionProto& function) {
  auto& running = call.scope().importer.running_functions;
  if (running.empty()) ExpansionCounter(call.scope().importer).count(function.node());
  if (!running.insert(&function).second) fail("the function calls itself, which ONNX forbids");
  const std::shared_ptr<void> leave(nullptr, [&](void*) { running.erase(&function); });
  for (const std::string& name : function.attribute()) call.ignore({name});
  for (const auto& with_default : function.attribute_proto()) call.ignore({with_default.name()});
  Data results = inline_function(call, call.proto(), function, DefinedBy::model);
  call.refuse_unread("remove it, or declare it in the model's function");
  return results;
}

std::vector<onnx::TypeProto> input_types(const Call& call) {
  std::vector<onnx::TypeProto> types(call.input_count());
  for (size_t i = 0; i < types.size(); ++i) {
    if (!call.datum(i).is_tensor()) continue;
    onnx::TypeProto::Tensor& tensor = *types[i].mutable_tensor_type();
    tensor.set_elem_type(static_cast<int>(call.declared_dtype(i)));
    onnx::TensorShapeProto& shape = *tensor.mutable_shape();
    for (const Dim& dim : call[i].shape()) {
      onnx::TensorShapeProto::Dimension& extent = *shape.add_dim();
      if (dim.is_constant()) extent.set_dim_value(dim.value());
    }
  }
  return types;
}

struct Unsupported {
  const Importer& importer;
  std::map<std::string, std::vector<const onnx::NodeProto*>> nodes{};
  std::set<const onnx::FunctionProto*> seen{};

  void visit(const onnx::NodeProto& node, const Opsets& opsets) {
    const std::string domain = canonical_domain(node.domain());
    const int64_t opset = opsets.contains(domain) ? opsets.at(domain) : 1;
    if (importer.custom_rules.contains({domain, node.op_type()})) return;
    if (const onnx::FunctionProto* function = importer.function(node)) {
      Opsets inner = to_opsets(function->opset_import());
      inner.insert(opsets.begin(), opsets.end());
      if (seen.insert(function).second) {
        for (const auto& each : function->node()) visit(each, inner);
      }
    } else if (Operators::all().find(domain, node.op_type(), opset) == nullptr &&
               !has_function(find_schema(node, opset))) {
      nodes[text("{} of opset {}", quoted_name(domain.empty() ? node.op_type() : domain + "." + node.op_type()), opset)]
          .push_back(&node);
    }
    for (const auto& attribute : node.attribute()) {
      for (const auto& each : attribute.g().node()) visit(each, opsets);
    }
  }
};

} // namespace

void Operators::add(const std::string& name, const Since& first, Rule rule) {
  if (!table_[{first.domain, name}].emplace(first.opset, std::move(rule)).second)
    throw std::logic_error(name + " has two rules");
}

const Operators::Rule* Operators::find(const std::string& domain, const std::string& name, int64_t opset) const {
  const auto versions = table_.find({domain, name});
  if (versions == table_.end()) return nullptr;
  const auto later = versions->second.upper_bound(opset);
  return later != versions->second.begin() ? &std::prev(later)->second : nullptr;
}

const Operators& Operators::all() {
  static const Operators operators = [] {
    Operators table;
    add_all_ops(table);
    return table;
  }();
  return operators;
}

const onnx::AttributeProto* default_attribute(const Call& call, const std::string& name) {
  const onnx::OpSchema* schema = find_schema(call.proto(), call.opset());
  if (schema == nullptr || !schema->attributes().contains(name)) return nullptr;
  const onnx::AttributeProto& value = schema->attributes().at(name).default_value;
  return value.has_type() ? &value : nullptr;
}

Data Call::expand_function() const {
  const onnx::OpSchema* schema = find_schema(node_, opset_);
  if (!has_function(schema)) {
    if (scope_.is_internal) fail("ONNX defines it with {}, which is not supported", op());
    throw UnsupportedOperator{};
  }
  if (std::ssize(inputs_) > schema->max_input())
    fail("it has {} inputs, and ONNX defines {}", inputs_.size(), schema->max_input());
  onnx::NodeProto node = node_;
  for (const auto& [name, declared] : schema->attributes()) {
    if (attribute(name) == nullptr && declared.default_value.has_type())
      (*node.add_attribute() = declared.default_value).set_name(name);
  }
  if (!schema->HasContextDependentFunction())
    return inline_function(*this, node, *schema->GetFunction(), DefinedBy::schema);
  onnx::FunctionProto function;
  if (!schema->BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(node, input_types(*this)), function)) {
    fail("ONNX has no definition for these operands and attributes");
  }
  return inline_function(*this, node, function, DefinedBy::schema);
}

Data dispatch(Call& call) {
  const std::string domain = canonical_domain(call.proto().domain());
  const CustomRules& custom = call.scope().importer.custom_rules;
  if (const auto rule = custom.find({domain, call.op()}); rule != custom.end()) {
    Data results = rule->second(call).data;
    call.refuse_unread("declare it in the file of --custom-ops");
    return results;
  }
  if (const onnx::FunctionProto* function = call.scope().importer.function(call.proto()))
    return inline_local_function(call, *function);
  require_known_opset(domain, call.opset());
  const Operators::Rule* rule = Operators::all().find(domain, call.op(), call.opset());
  Data results = rule != nullptr ? (*rule)(call).data : call.expand_function();
  call.refuse_unread("export the model without it, or supply the operator with --custom-ops");
  if (rule != nullptr) inherit_half(call, find_schema(call.proto(), call.opset()), results);
  return results;
}

void list_unsupported_operators(const Importer& importer, const std::vector<const onnx::NodeProto*>& nodes) {
  Unsupported unsupported{importer};
  const Opsets opsets = to_opsets(importer.source.proto->opset_import());
  for (const onnx::NodeProto* node : nodes) unsupported.visit(*node, opsets);
  std::string list;
  for (const auto& [name, users] : unsupported.nodes) {
    list += text("\n  {}, in {}{}", name, describe(*users[0]),
                 users.size() > 1 ? text(" and {} more", users.size() - 1) : "");
  }
  if (list.find("com.microsoft.nchwc.") != std::string::npos) {
    fail(
        "ONNX Runtime has laid out this model for the processor on which it was saved, in a way that the file does not "
        "record:{}\nTranslate the original, or save it with the optimisation level ORT_ENABLE_EXTENDED.",
        list);
  }
  fail(
      "these operators are not supported:{}\nCut them off with --input and --output, or supply them with --custom-ops.",
      list);
}

} // namespace ingot::translator
