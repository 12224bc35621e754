#include "frontend/onnx/file/reference_model.hpp"

#include <algorithm>
#include <set>

#include <onnx/onnx_pb.h>

#include "frontend/onnx/file/external_files.hpp"
#include "support/error.hpp"

namespace ingot::translator {
namespace {

using Names = std::set<std::string>;

/// The positions of an integer product's operands. One that the operator lacks is negative.
struct Product {
  int activations;
  int activation_zero;
  int weights;
  int weight_zero;
};

const std::multimap<std::string, Product>& products() {
  static const std::multimap<std::string, Product> table = {
      {"MatMulInteger", {0, 2, 1, 3}},
      {"ConvInteger", {0, 2, 1, 3}},
      {"QLinearMatMul", {0, 2, 3, 5}},
      {"QLinearConv", {0, 2, 3, 5}},
      {"QGemm", {0, 2, 3, 5}},
      {"MatMulIntegerToFloat", {0, 4, 1, 5}},
      {"QAttention", {0, 6, 1, 7}},
      {"DynamicQuantizeMatMul", {-1, -1, 1, 3}},
      {"DynamicQuantizeLSTM", {-1, -1, 1, 9}},
      {"DynamicQuantizeLSTM", {-1, -1, 2, 11}},
  };
  return table;
}

std::string operand(const onnx::NodeProto& node, int position) {
  return position >= 0 && position < node.input_size() ? node.input(position) : "";
}

void add_declared_int8(const onnx::GraphProto& graph, Names& names) {
  for (const onnx::TensorProto& tensor : graph.initializer()) {
    if (tensor.data_type() == onnx::TensorProto::INT8) names.insert(tensor.name());
  }
  for (const auto* list : {&graph.input(), &graph.value_info(), &graph.output()}) {
    for (const onnx::ValueInfoProto& info : *list) {
      if (info.type().tensor_type().elem_type() == onnx::TensorProto::INT8) names.insert(info.name());
    }
  }
}

bool gives_int8(const onnx::NodeProto& node, const Names& int8) {
  if (node.op_type() == "QuantizeLinear") return int8.contains(operand(node, 2));
  static const Names movers = {"Identity", "Reshape", "Transpose", "Slice", "Gather", "Concat", "Squeeze", "Unsqueeze"};
  if (movers.contains(node.op_type())) return int8.contains(operand(node, 0));
  return std::ranges::any_of(node.attribute(), [](const onnx::AttributeProto& attribute) {
    return (attribute.name() == "to" && attribute.i() == onnx::TensorProto::INT8) ||
           (attribute.name() == "value" && attribute.t().data_type() == onnx::TensorProto::INT8);
  });
}

bool holds_maps(const onnx::ValueInfoProto& info) { return info.type().sequence_type().elem_type().has_map_type(); }

class Preparer {
public:
  void prepare(onnx::GraphProto& graph, Names int8) {
    add_declared_int8(graph, int8);
    google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
    nodes.Swap(graph.mutable_node());
    for (onnx::NodeProto& node : nodes) {
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_g()) prepare(*attribute.mutable_g(), int8);
        // This would let MatMulNBits quantise its activations.
        if (attribute.name() == "accuracy_level") attribute.set_i(0);
      }
      if (node.output_size() > 0 && gives_int8(node, int8)) int8.insert(node.output(0));
      avoid_saturation(graph, node, int8);
      if (node.op_type() == "ZipMap") pass_scores_on(node);
      *graph.add_node() = std::move(node);
    }
    for (auto* list : {graph.mutable_output(), graph.mutable_value_info()}) {
      for (onnx::ValueInfoProto& info : *list) {
        if (holds_maps(info)) info.clear_type();
      }
    }
  }

private:
  static void pass_scores_on(onnx::NodeProto& node) {
    node.set_op_type("Identity");
    node.clear_domain();
    node.clear_attribute();
  }

  /// Without VNNI, ONNX Runtime adds pairs of uint8 x int8 products in 16 bits, with saturation. Its uint8 x uint8
  /// products are exact, and moving the weights and their zero point up by 128 changes no result.
  void avoid_saturation(onnx::GraphProto& graph, onnx::NodeProto& node, const Names& int8) {
    const auto is_int8 = [&](int quantized, int zero) {
      return int8.contains(operand(node, quantized)) || int8.contains(operand(node, zero));
    };
    for (auto [entry, end] = products().equal_range(node.op_type()); entry != end; ++entry) {
      const auto [activations, activation_zero, weights, weight_zero] = entry->second;
      if (is_int8(activations, activation_zero) || !is_int8(weights, weight_zero)) continue;
      const std::string offset = add_offset(graph);
      const auto raised = [&](const std::string& quantized) {
        const std::string sum =
            quantized.empty() ? offset
                              : add_node(graph, "Add", {add_cast(graph, quantized, DType::i32), offset}).output(0);
        return add_cast(graph, sum, DType::u8);
      };
      while (node.input_size() <= weight_zero) node.add_input("");
      for (const int position : {weights, weight_zero}) node.set_input(position, raised(node.input(position)));
    }
  }

  onnx::NodeProto& add_node(onnx::GraphProto& graph, const std::string& op, const std::vector<std::string>& inputs) {
    onnx::NodeProto& node = *graph.add_node();
    node.set_op_type(op);
    for (const std::string& input : inputs) node.add_input(input);
    node.add_output(text("ingot reference {}", added_++));
    return node;
  }

  std::string add_cast(onnx::GraphProto& graph, const std::string& input, DType dtype) {
    onnx::NodeProto& node = add_node(graph, "Cast", {input});
    onnx::AttributeProto& to = *node.add_attribute();
    to.set_name("to");
    to.set_type(onnx::AttributeProto::INT);
    to.set_i(int64_t(dtype));
    return node.output(0);
  }

  std::string add_offset(onnx::GraphProto& graph) {
    onnx::NodeProto& node = add_node(graph, "Constant", {});
    onnx::AttributeProto& value = *node.add_attribute();
    value.set_name("value");
    value.set_type(onnx::AttributeProto::TENSOR);
    value.mutable_t()->set_data_type(onnx::TensorProto::INT32);
    value.mutable_t()->add_int32_data(128);
    return node.output(0);
  }

  int64_t added_ = 0;
};

} // namespace

std::string serialize_for_reference(const Source& source, const std::vector<std::string>& outputs) {
  onnx::ModelProto proto = *source.proto;
  const std::vector<Declaration> declared = declared_outputs(source);
  for (const std::string& name : outputs) {
    if (std::ranges::count(declared, name, &Declaration::name) == 0)
      proto.mutable_graph()->add_output()->set_name(name);
  }
  Preparer().prepare(*proto.mutable_graph(), {});
  resolve_external_files(proto, source.path);
  // A runtime refuses a newer number outright, although most files use nothing that came with it.
  constexpr int64_t widely_read_version = 9;
  proto.set_ir_version(std::min(proto.ir_version(), widely_read_version));
  return proto.SerializeAsString();
}

} // namespace ingot::translator
