#include "frontend/onnx/scope.hpp"

#include <cstring>

#include "frontend/onnx/spent_constants.hpp"
#include "ir/limits.hpp"
#include "ir/lineage.hpp"

namespace ingot::translator {
namespace {

const std::string& label(const onnx::NodeProto& node) {
  return node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
}

/// Puts the node before the message, and keeps the kind of error.
[[noreturn]] void rethrow_in(const onnx::NodeProto& node) {
  const auto message = [&](const std::exception& error) { return text("{}: {}", describe(node), error.what()); };
  try {
    throw;
  } catch (const NeedsConstant& error) {
    throw NeedsConstant(message(error), error.inputs);
  } catch (const StatusError& error) {
    throw StatusError(error.status, message(error));
  } catch (const std::bad_alloc&) {
    throw Error(text("{}: out of memory", describe(node)));
  } catch (const std::exception& error) {
    throw Error(message(error));
  }
}

int64_t deeper(int64_t depth) {
  if (depth >= limits::nesting) fail("subgraphs and functions are nested more than {} deep", limits::nesting);
  return depth + 1;
}

} // namespace

std::string describe(const onnx::NodeProto& node) { return describe(Origin{label(node), node.op_type()}); }

Opsets to_opsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const auto& entry : imports) {
    int64_t& version = opsets[canonical_domain(entry.domain())];
    version = std::max<int64_t>(version, entry.version());
  }
  return opsets;
}

Datum widened(Datum datum) {
  if (datum.is_tensor() && is_half(datum.parts[0].dtype())) {
    datum.half = datum.parts[0].dtype();
    datum.parts[0] = cast(datum.parts[0], DType::f32);
  }
  return datum;
}

Importer::Importer(const Source& from, const Options& chosen) : source(from), options(chosen) {
  for (const auto& function : source.proto->functions()) {
    functions_[{canonical_domain(function.domain()), function.name(), function.overload()}] = &function;
  }
}

const onnx::FunctionProto* Importer::function(const onnx::NodeProto& node) const {
  const auto found = functions_.find({canonical_domain(node.domain()), node.op_type(), node.overload()});
  return found != functions_.end() ? found->second : nullptr;
}

Scope::Scope(Importer& shared)
    : importer(shared), graph(*shared.model.graph), opsets(to_opsets(shared.source.proto->opset_import())) {
  declare(shared.source.proto->graph());
}

Scope::Scope(Scope& outer, Graph& body, const onnx::GraphProto& proto)
    : importer(outer.importer), graph(body), opsets(outer.opsets), is_internal(outer.is_internal), outer_(&outer),
      depth_(deeper(outer.depth_)), bound_attributes_(outer.bound_attributes_) {
  declare(proto);
}

Scope::Scope(Scope& caller, const onnx::FunctionProto& function, const onnx::NodeProto& call)
    : importer(caller.importer), graph(caller.graph), opsets(to_opsets(function.opset_import())),
      depth_(deeper(caller.depth_)) {
  opsets.insert(caller.opsets.begin(), caller.opsets.end());
  for (const auto& attribute : function.attribute_proto()) bound_attributes_[attribute.name()] = &attribute;
  for (const auto& attribute : call.attribute()) bound_attributes_[attribute.name()] = &attribute;
}

void Scope::declare(const onnx::GraphProto& proto) {
  const auto add_weight = [&](const std::string& name, const auto& tensor) {
    if (!weights_.emplace(name, [&tensor, this] { return to_tensor(tensor, importer.source.path); }).second) {
      fail("two weights have the name {}", quoted_name(name));
    }
  };
  for (const auto& tensor : proto.initializer()) add_weight(tensor.name(), tensor);
  for (const auto& tensor : proto.sparse_initializer()) add_weight(tensor.values().name(), tensor);
  for (const auto* list : {&proto.input(), &proto.output(), &proto.value_info()}) {
    for (const auto& info : *list) declarations_.emplace(info.name(), &info);
  }
}

void Scope::define(const std::string& name, Datum datum) { names_.emplace(name, widened(std::move(datum))); }

bool Scope::knows(const std::string& name) const { return names_.contains(name) || weights_.contains(name); }

Datum Scope::lookup(const std::string& name) {
  if (name.empty()) return {};
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  if (const auto weight = weights_.find(name); weight != weights_.end()) {
    const bool is_replaceable = importer.options.weights == WeightStorage::file;
    define(name, add_constant(graph, weight->second(), is_replaceable ? std::hash<std::string>()(name) : 0));
    return names_.at(name);
  }
  if (outer_ == nullptr) fail("{} is not an input, a weight or the output of any node", quoted_name(name));
  Datum datum = outer_->lookup(name);
  for (Value& part : datum.parts) part = graph.capture(part);
  return datum;
}

const onnx::ValueInfoProto* Scope::declaration(const std::string& name) const {
  const auto found = declarations_.find(name);
  return found != declarations_.end() ? found->second : nullptr;
}

onnx::NodeProto Scope::with_bound_attributes(const onnx::NodeProto& node) const {
  onnx::NodeProto bound = node;
  bound.clear_attribute();
  for (const auto& attribute : node.attribute()) {
    const auto given = bound_attributes_.find(attribute.ref_attr_name());
    if (attribute.ref_attr_name().empty()) {
      *bound.add_attribute() = attribute;
    } else if (given != bound_attributes_.end()) {
      (*bound.add_attribute() = *given->second).set_name(attribute.name());
    }
  }
  return bound;
}

void Scope::import_node(const onnx::NodeProto& node) {
  if (++importer.node_count > limits::nodes) fail("the model expands to more than {} nodes", limits::nodes);
  Origin origin{label(node), node.op_type()};
  if (!is_internal) graph.current_origins = {origin};
  Data inputs;
  for (const std::string& name : node.input()) {
    const Datum& input = inputs.emplace_back(lookup(name));
    const std::optional<ClipLength>& clip = importer.model.clip;
    if (!clip || is_internal || !is_main() || !input || !input.is_tensor() || !origin.timed_input.empty()) continue;
    if (!clip->stretches(element_count(input.parts[0].shape()))) continue;
    origin.timed_input = name;
    graph.current_origins = {origin};
  }
  // Files from before opsets had numbers, and some from careless tools, import none.
  Call call(*this, node, opsets.emplace(canonical_domain(node.domain()), 1).first->second, std::move(inputs));
  const size_t first_new = graph.nodes().size();
  const Data results = dispatch(call);
  if (is_main()) importer.sizes.learn_from(std::span(graph.nodes()).subspan(first_new));
  for (size_t i = 0; i < call.output_count(); ++i) {
    if (!call.wants_output(i)) continue;
    if (i >= results.size() || !results[i]) fail("it has no output number {}", i);
    define(node.output(static_cast<int>(i)), results[i]);
  }
}

Data Scope::run(const Nodes& nodes, const std::vector<std::string>& outputs) {
  const std::vector<Origin> origins = graph.current_origins;
  const Options& options = importer.options;
  for (const onnx::NodeProto& node : nodes) {
    for (const std::string& name : node.output()) {
      if (!knows(name) || name.empty()) continue;
      const bool is_cut = options.constants.contains(name) || std::ranges::count(options.inputs, name) > 0;
      if (!is_cut) fail("{} writes {}, which is an input or a weight", describe(node), quoted_name(name));
    }
  }
  const auto order = needed_nodes(nodes, outputs, [this](const std::string& name) { return knows(name); });
  std::vector<const SpentConstants::Names*> visible;
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) visible.push_back(&scope->names_);
  SpentConstants spent(graph, std::move(visible), order, outputs);
  for (const onnx::NodeProto* node : order) {
    try {
      const auto is_reference = [](const onnx::AttributeProto& attribute) {
        return !attribute.ref_attr_name().empty();
      };
      if (std::any_of(node->attribute().begin(), node->attribute().end(), is_reference)) {
        import_node(with_bound_attributes(*node));
      } else {
        import_node(*node);
      }
    } catch (const UnsupportedOperator&) {
      if (depth_ == 0) list_unsupported_operators(importer, order);
      throw;
    } catch (const std::exception& error) {
      // Of a long way through functions and subgraphs, the ends say enough.
      constexpr size_t long_message = 300;
      if (is_internal || (depth_ > 0 && std::string_view(error.what()).starts_with("node ") &&
                          std::strlen(error.what()) > long_message))
        throw;
      rethrow_in(*node);
    }
    spent.release();
  }
  graph.current_origins = origins;
  Data results;
  for (const std::string& name : outputs) results.push_back(lookup(name));
  return results;
}

} // namespace ingot::translator
