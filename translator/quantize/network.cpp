#include "quantize/network.hpp"

#include <onnx/inliner/inliner.h>

#include "run/data/tensors.hpp"

// Its header defines every adapter, which takes longer to compile than this folder.
namespace onnx::version_conversion {
ModelProto ConvertVersion(const ModelProto& model, int target_version);
}

namespace ingot::translator::quantizer {
namespace {

void store(const Tensor& tensor, onnx::TensorProto& proto) {
  const std::string name = proto.name();
  proto.Clear();
  proto.set_name(name);
  proto.set_data_type(int(tensor.dtype()));
  proto.mutable_dims()->Add(tensor.sizes().begin(), tensor.sizes().end());
  proto.set_raw_data(bit_size(tensor.dtype()) < 8 ? pack(tensor) : std::string(bytes_of(tensor)));
}

void declare_input(onnx::GraphProto& graph, const std::string& name, const Ints& sizes) {
  onnx::ValueInfoProto& input = *graph.add_input();
  input.set_name(name);
  onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  for (const int64_t size : sizes) type.mutable_shape()->add_dim()->set_dim_value(size);
}

bool is_half_type(int64_t type) { return type == onnx::TensorProto::FLOAT16 || type == onnx::TensorProto::BFLOAT16; }

Tensor widened_tensor(const Tensor& tensor) { return is_half(tensor.dtype()) ? convert(tensor, DType::f32) : tensor; }

/// Makes 16-bit floats float32, brings external data in, and notes every name.
void make_plain(onnx::GraphProto& graph, const std::filesystem::path& path, std::set<std::string>& names) {
  const auto make_tensor_plain = [&](onnx::TensorProto& tensor) {
    if (is_half_type(tensor.data_type()) || tensor.data_location() == onnx::TensorProto::EXTERNAL)
      store(widened_tensor(to_tensor(tensor, path)), tensor);
  };
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
    make_tensor_plain(tensor);
    names.insert(tensor.name());
  }
  for (auto* list : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
    for (onnx::ValueInfoProto& info : *list) {
      names.insert(info.name());
      if (is_half_type(info.type().tensor_type().elem_type()))
        info.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
    }
  }
  for (NodeProto& node : *graph.mutable_node()) {
    names.insert(node.name());
    names.insert(node.output().begin(), node.output().end());
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) make_tensor_plain(*attribute.mutable_t());
      if (attribute.has_g()) make_plain(*attribute.mutable_g(), path, names);
      const bool is_type = attribute.name() == "to" || attribute.name().ends_with("dtype");
      if (is_type && is_half_type(attribute.i())) attribute.set_i(onnx::TensorProto::FLOAT);
    }
  }
}

void bring_data_inside(onnx::GraphProto& graph, const std::filesystem::path& path) {
  const auto bring = [&](onnx::TensorProto& tensor) {
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL) store(to_tensor(tensor, path), tensor);
  };
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) bring(tensor);
  for (NodeProto& node : *graph.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) bring(*attribute.mutable_t());
      if (attribute.has_g()) bring_data_inside(*attribute.mutable_g(), path);
    }
  }
}

template <class List, class Predicate> void remove_if(List& list, const Predicate& predicate) {
  list.erase(std::remove_if(list.begin(), list.end(), predicate), list.end());
}

/// Moves the float weights and Constant nodes to the constants, unless an option or a port names them.
void take_constants(Network& network, const std::filesystem::path& path) {
  onnx::GraphProto& graph = *network.shell.mutable_graph();
  const auto take = [&](const std::string& name, const onnx::TensorProto& tensor) {
    const bool is_float = tensor.data_type() == onnx::TensorProto::FLOAT || is_half_type(tensor.data_type());
    if (!is_float || network.visible.contains(name)) return false;
    network.constants[name] = widened_tensor(to_tensor(tensor, path));
    return true;
  };
  for (const onnx::SparseTensorProto& sparse : graph.sparse_initializer()) {
    onnx::TensorProto& dense = *graph.add_initializer();
    dense.set_name(sparse.values().name());
    store(to_tensor(sparse, path), dense);
  }
  graph.clear_sparse_initializer();
  std::set<std::string> weights;
  for (const onnx::TensorProto& tensor : graph.initializer()) weights.insert(tensor.name());
  remove_if(*graph.mutable_input(), [&](const onnx::ValueInfoProto& input) {
    return weights.contains(input.name()) && !network.visible.contains(input.name());
  });
  remove_if(*graph.mutable_initializer(), [&](const onnx::TensorProto& tensor) { return take(tensor.name(), tensor); });
  remove_if(*graph.mutable_node(), [&](const NodeProto& node) {
    const onnx::AttributeProto* value = op_of(node) == "Constant" ? find_attribute(node, "value") : nullptr;
    return value != nullptr && node.output_size() == 1 && take(node.output(0), value->t());
  });
  for (const auto& [name, tensor] : network.constants) network.names.insert(name);
}

/// ONNX Runtime's FusedConv as standard operators.
void unfuse_convolutions(Network& network) {
  const std::map<std::string, std::vector<std::string>> parameters = {
      {"Relu", {}}, {"Sigmoid", {}}, {"Tanh", {}}, {"LeakyRelu", {"alpha"}}, {"HardSigmoid", {"alpha", "beta"}}};
  for (int i = 0; i < network.nodes.size(); ++i) {
    if (network.nodes[i].op_type() != "FusedConv" || network.nodes[i].domain() != "com.microsoft") continue;
    NodeProto conv = network.nodes[i];
    const onnx::AttributeProto* activation = find_attribute(conv, "activation");
    if (activation == nullptr || !parameters.contains(activation->s()) || conv.input_size() > 3) continue;
    const std::string result = conv.output(0);
    conv.set_output(0, network.fresh_name(result + "_sums"));
    NodeProto& last = network.add_node(activation->s(), {conv.output(0)}, result);
    last.set_output(0, result);
    const std::vector<std::string>& names = parameters.at(activation->s());
    const onnx::AttributeProto* values = find_attribute(conv, "activation_params");
    for (int j = 0; values != nullptr && j < std::min(values->floats_size(), int(names.size())); ++j) {
      onnx::AttributeProto& attribute = *last.add_attribute();
      attribute.set_name(names[j]);
      attribute.set_type(onnx::AttributeProto::FLOAT);
      attribute.set_f(values->floats(j));
    }
    conv.set_op_type("Conv");
    conv.clear_domain();
    remove_if(*conv.mutable_attribute(), [](const auto& each) { return each.name().starts_with("activation"); });
    network.nodes[i] = conv;
  }
}

/// Copies the nodes that are needed, in order. Gives the names that they read.
std::set<std::string> copy_needed(const Network& network, Nodes& copies) {
  std::set<std::string> read = network.visible;
  const auto is_given = [](const std::string&) { return false; };
  for (const NodeProto* node : needed_nodes(network.nodes, {read.begin(), read.end()}, is_given)) {
    *copies.Add() = *node;
    for (const std::string_view name : names_read(*node)) read.emplace(name);
  }
  return read;
}

void raise_opset(Network& network, int64_t opset) {
  const int64_t current = to_opsets(network.shell.opset_import())[""];
  if (current >= opset) return;
  onnx::ModelProto proto = network.shell;
  copy_needed(network, *proto.mutable_graph()->mutable_node());
  // The converter copies what it is given several times, so it gets only the types of large weights.
  constexpr int64_t most_copied = 64;
  for (const auto& [name, tensor] : network.constants) {
    if (tensor.count() <= most_copied) {
      onnx::TensorProto& copy = *proto.mutable_graph()->add_initializer();
      copy.set_name(name);
      store(tensor, copy);
      continue;
    }
    declare_input(*proto.mutable_graph(), name, tensor.sizes());
  }
  try {
    proto = onnx::version_conversion::ConvertVersion(proto, int(opset));
  } catch (const std::exception& error) {
    fail("the quantised model needs opset {0}, and ONNX cannot convert this one from opset {1}; export it with opset "
         "{0}. ONNX says: {2}",
         opset, current, error.what());
  }
  *network.shell.mutable_opset_import() = proto.opset_import();
  onnx::GraphProto& graph = *network.shell.mutable_graph();
  graph.mutable_node()->Swap(proto.mutable_graph()->mutable_node());
  graph.mutable_initializer()->Swap(proto.mutable_graph()->mutable_initializer());
  take_constants(network, {});
  make_plain(graph, {}, network.names);
  network.nodes = std::exchange(*graph.mutable_node(), {});
}

std::set<std::string> visible_names(const Source& source, const Options& options) {
  std::set<std::string> names(options.inputs.begin(), options.inputs.end());
  names.insert(options.outputs.begin(), options.outputs.end());
  for (const Declaration& output : declared_outputs(source)) names.insert(output.name);
  for (const auto& [name, tensor] : options.constants) names.insert(name);
  for (const auto& [name, bounds] : options.bounds) names.insert(name);
  for (const auto& [output, input] : options.states) names.insert({output, input});
  return names;
}

} // namespace

const Tensor* Network::constant(const std::string& name) const {
  const auto found = constants.find(name);
  return found != constants.end() ? &found->second : nullptr;
}

std::string Network::fresh_name(const std::string& stem) {
  std::string name = stem;
  for (int number = 2; !names.insert(name).second; ++number) name = text("{}_{}", stem, number);
  return name;
}

std::string Network::add_constant(const std::string& stem, Tensor tensor) {
  return constants.emplace(fresh_name(stem), std::move(tensor)).first->first;
}

NodeProto& Network::add_node(const std::string& op, const std::vector<std::string>& inputs, const std::string& stem) {
  NodeProto node;
  node.set_op_type(op);
  node.mutable_input()->Add(inputs.begin(), inputs.end());
  node.add_output(fresh_name(stem));
  node.set_name(node.output(0));
  return *nodes.Add() = std::move(node);
}

void Network::add_input(const std::string& name, const Ints& sizes) {
  declare_input(*shell.mutable_graph(), name, sizes);
}

Network read_network(const Source& source, const Options& options, int64_t opset) {
  Network network;
  network.shell = *source.proto;
  network.visible = visible_names(source, options);
  if (network.shell.functions_size() > 0) {
    try {
      onnx::inliner::InlineLocalFunctions(network.shell, true);
    } catch (const std::exception& error) {
      fail("ONNX cannot inline the model's functions: {}", error.what());
    }
  }
  for (const auto& ports : {declared_inputs(source), declared_outputs(source)}) {
    for (const Declaration& port : ports) {
      if (port.dtype && is_half(*port.dtype)) network.half_ports[port.name] = *port.dtype;
    }
  }
  onnx::GraphProto& graph = *network.shell.mutable_graph();
  take_constants(network, source.path);
  make_plain(graph, source.path, network.names);
  network.nodes = std::exchange(*graph.mutable_node(), {});
  // A list keeps the memory of what was removed from it, and a copy does not.
  network.shell = onnx::ModelProto(network.shell);

  unfuse_convolutions(network);
  // The first versions of the format whose weights need not be inputs, and that have opsets 13 and 21.
  const int64_t version = opset >= 21 ? 10 : opset >= 13 ? 7 : 4;
  network.shell.set_ir_version(std::max(network.shell.ir_version(), version));
  raise_opset(network, opset);
  tidy(network);
  return network;
}

void tidy(Network& network) {
  Nodes needed;
  const std::set<std::string> read = copy_needed(network, needed);
  network.nodes = std::move(needed);
  std::erase_if(network.constants, [&](const auto& constant) { return !read.contains(constant.first); });
}

Source to_source(const Network& network) {
  auto proto = std::make_shared<onnx::ModelProto>(network.shell);
  onnx::GraphProto& graph = *proto->mutable_graph();
  const std::set<std::string> read = copy_needed(network, *graph.mutable_node());
  const auto is_unread = [&](const auto& named) { return !read.contains(named.name()); };
  remove_if(*graph.mutable_initializer(), is_unread);
  remove_if(*graph.mutable_value_info(), is_unread);
  for (const auto& [name, tensor] : network.constants) {
    if (!read.contains(name)) continue;
    onnx::TensorProto& initializer = *graph.add_initializer();
    initializer.set_name(name);
    store(tensor, initializer);
  }
  return {std::move(proto), {}};
}

void retype_port(Network& network, const std::string& name, DType dtype, const std::vector<std::string>& quantization) {
  onnx::GraphProto& graph = *network.shell.mutable_graph();
  for (auto* list : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
    for (onnx::ValueInfoProto& info : *list) {
      if (info.name() == name) info.mutable_type()->mutable_tensor_type()->set_elem_type(int(dtype));
    }
  }
  const bool is_input = std::ranges::count(graph.input(), name, &onnx::ValueInfoProto::name) > 0;
  const std::string inner = network.fresh_name(name + "_float");
  for (NodeProto& outer : network.nodes) {
    visit_nested(outer, [&](NodeProto& node) {
      std::ranges::replace(*node.mutable_input(), name, inner);
      std::ranges::replace(*node.mutable_output(), name, inner);
    });
  }
  std::vector<std::string> inputs = quantization;
  inputs.insert(inputs.begin(), is_input ? name : inner);
  const std::string op = quantization.empty() ? "Cast" : is_input ? "DequantizeLinear" : "QuantizeLinear";
  NodeProto& conversion = network.add_node(op, inputs, name + "_" + op);
  conversion.set_output(0, is_input ? inner : name);
  if (quantization.empty()) set_attribute(conversion, "to", int64_t(is_input ? DType::f32 : dtype));
}

Source with_data_inside(const Source& source) {
  auto proto = std::make_shared<onnx::ModelProto>(*source.proto);
  bring_data_inside(*proto->mutable_graph(), source.path);
  return {std::move(proto), {}, source.ports};
}

void restore_half_ports(Network& network) {
  for (const auto& [name, dtype] : std::exchange(network.half_ports, {})) retype_port(network, name, dtype);
}

std::string_view op_of(const NodeProto& node) {
  return canonical_domain(node.domain()).empty() ? std::string_view(node.op_type()) : "";
}

Origin origin_of(const NodeProto& node) { return {node.name().empty() ? node.output(0) : node.name(), node.op_type()}; }

const onnx::AttributeProto* find_attribute(const NodeProto& node, std::string_view name) {
  const auto found = std::ranges::find(node.attribute(), name, &onnx::AttributeProto::name);
  return found != node.attribute().end() ? &*found : nullptr;
}

int64_t integer_attribute(const NodeProto& node, std::string_view name, int64_t fallback) {
  const onnx::AttributeProto* attribute = find_attribute(node, name);
  return attribute != nullptr ? attribute->i() : fallback;
}

float real_attribute(const NodeProto& node, std::string_view name, float fallback) {
  const onnx::AttributeProto* attribute = find_attribute(node, name);
  return attribute != nullptr ? attribute->f() : fallback;
}

void set_attribute(NodeProto& node, const std::string& name, int64_t value) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(onnx::AttributeProto::INT);
  attribute.set_i(value);
}

void set_attribute(NodeProto& node, const std::string& name, const Ints& values) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(onnx::AttributeProto::INTS);
  attribute.mutable_ints()->Add(values.begin(), values.end());
}

bool is_one_of(const NodeProto& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, op_of(node)) > 0;
}

std::string input_of(const NodeProto& node, int position) {
  return position < node.input_size() ? node.input(position) : "";
}

} // namespace ingot::translator::quantizer
