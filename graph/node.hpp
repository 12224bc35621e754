// What lies behind the public handles.
#pragma once

#include "frontend/onnx/file/source.hpp"
#include "ingot/graph.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::graph {

using translator::join;
using translator::quoted_name;
using translator::text;
using Ints = std::vector<int64_t>;

template <class... Args> [[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw Error(fmt::vformat(pattern.get(), fmt::make_format_args(arguments...)));
}

/// Runs `work`, and turns whatever ONNX or the translator throws into an Error that starts with `context`.
void explaining(const std::string& context, const std::function<void()>& work);

namespace detail {

struct ValueType {
  std::optional<ElementType> dtype{};
  std::optional<Shape> shape{};
  /// For what is no tensor: ONNX's type, serialised.
  std::string structure{};
};

struct Body {
  Vars parameters;
  Vars results;
  /// What it uses that is older than its parameters, constants apart.
  Vars captures;
};

struct ModelData {
  translator::Source source;
};

struct Input {
  std::string name; ///< Empty for the parameter of a body.
};

struct OperatorCall {
  std::string domain;
  std::string name;
  int opset;
  Attributes attributes;
  /// Whether it means the same in every opset that has its operands and attributes.
  bool portable;
};

struct FunctionCall {
  std::string name;
  std::shared_ptr<const Body> body;
};

struct Node {
  std::variant<Input, Array, OperatorCall, FunctionCall, std::shared_ptr<const ModelData>> what;
  Vars inputs{};
  /// Those of its bodies.
  Vars captures{};
  std::vector<ValueType> types{};
  /// Counts up, so that a node has a higher one than all that it uses.
  uint64_t serial = next_serial();

  static uint64_t next_serial();
  template <class What> const What* as() const { return std::get_if<What>(&what); }
};

} // namespace detail

struct VarAccess {
  static Vars outputs_of(detail::Node node);
  /// Null for an operand that is left out.
  static const detail::Node* node(const Var& x) { return x.node_.get(); }
  static size_t output(const Var& x) { return x.output_; }
  static const detail::ValueType& type(const Var& x);

  static const auto& value(const Operand& operand) { return operand.value_; }
  static const auto& value(const Index& index) { return index.value_; }
  static const detail::Body& body(const Subgraph& subgraph) { return *subgraph.body_; }
  static const translator::Source& source(const Model& model) { return model.data_->source; }
  static Model model(translator::Source source);
};

struct ArrayAccess {
  static translator::Tensor to_tensor(const Array& array);
  static Array of(const translator::Tensor& tensor);
  static const std::string& bytes(const Array& array) { return array.bytes_; }
  static const std::vector<std::string>& strings(const Array& array) { return array.strings_; }
};

/// The values that `results` need, themselves included, oldest first. The search does not go beyond an `is_given` one.
Vars needed_values(const Vars& results, const std::function<bool(const Var&)>& is_given);

/// "float32[2, 3]", as far as that is known.
std::string describe(const Var& x);

/// An operator of ONNX that is portable.
Var apply(const std::string& name, const Vars& inputs, const Attributes& attributes = {});
/// A number becomes a constant of `dtype`, if it fits.
Var to_var(const Operand& operand, ElementType dtype);
inline Var integers(const Ints& values) { return constant(values); }

/// Fills in the types of an operator's outputs, or refuses it. (inference.cpp)
void infer_operator(detail::Node& node);
int latest_opset(const std::string& domain);

} // namespace ingot::graph
