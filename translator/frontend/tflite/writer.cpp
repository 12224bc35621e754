#include "frontend/tflite/writer.hpp"

#include <onnx/defs/attr_proto_util.h>

#include "support/error.hpp"

namespace ingot::translator::tflite {

std::string UniqueNames::unique(const std::string& wanted) {
  const int64_t earlier = counts_[wanted]++;
  return earlier == 0 ? wanted : unique(text("{}_{}", wanted, earlier));
}

Refs Writer::nodes(const std::string& op, const std::vector<Argument>& arguments, const Attributes& attributes,
                   size_t count) {
  onnx::NodeProto& node = *graph_->add_node();
  node.set_op_type(op);
  node.set_name(names_.unique(text("{}/{}", label, op)));
  for (const Argument& argument : arguments) node.add_input(constant(argument).name);
  for (const auto& [name, value] : attributes) {
    const auto make = [&key = name]<class T>(const T& each) {
      if constexpr (std::is_same_v<T, double>) {
        return onnx::MakeAttribute(key, static_cast<float>(each));
      } else {
        return onnx::MakeAttribute(key, each);
      }
    };
    *node.add_attribute() = std::visit(make, value);
  }
  Refs results;
  for (size_t i = 0; i < count; ++i)
    node.add_output(results.emplace_back(names_.unique(text("{}:{}", node.name(), i))).name);
  return results;
}

Ref Writer::named(const Ref& x, const std::string& name, bool is_new) {
  const auto is_x = [&](const onnx::NodeProto& last) { return last.output_size() == 1 && last.output(0) == x.name; };
  if (!is_new || graph_->node().empty() || !is_x(*graph_->node().rbegin())) node("Identity", {x});
  graph_->mutable_node()->rbegin()->set_output(0, name);
  return {name};
}

void Writer::initialize(const Ref& x, const Tensor& values) {
  onnx::TensorProto& proto = *graph_->add_initializer();
  proto.set_name(x.name);
  proto.set_data_type(static_cast<int>(values.dtype()));
  proto.mutable_dims()->Assign(values.sizes().begin(), values.sizes().end());
  proto.set_raw_data(std::string(bytes_of(values)));
}

Ref Writer::constant(const Argument& argument) {
  if (const auto* known = std::get_if<Ref>(&argument)) return *known;
  const auto* integers = std::get_if<Ints>(&argument);
  const auto* real = std::get_if<double>(&argument);
  Ref x{names_.unique(label + "/constant")};
  initialize(x, integers != nullptr ? Tensor::of_integers(*integers)
                : real != nullptr   ? Tensor::scalar(*real, DType::f32)
                                    : std::get<Tensor>(argument));
  return x;
}

onnx::TypeProto::Tensor& declare(onnx::ValueInfoProto& info, const std::string& name, DType dtype) {
  info.set_name(name);
  onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int>(dtype));
  return type;
}

} // namespace ingot::translator::tflite
