// One operator, as the rule that converts it sees it. Quantised operators are written as the float ones between
// DequantizeLinear and QuantizeLinear, of which the passes make integer layers.
#pragma once

#include "frontend/tflite/subgraph.hpp"

namespace ingot::translator::tflite {

class Operation {
public:
  Operation(Subgraph& owner, const file::Operator& stored);

  void convert();
  std::string name() const;

  // Inputs

  bool has(size_t input) const { return input < inputs.size() && inputs[input] >= 0; }
  const file::Tensor& tensor(size_t input) const { return subgraph.tensor(index_of(input)); }
  /// As the file stores it, whatever sizes a run has.
  Ints shape(size_t input, std::optional<size_t> rank = {}) const;
  int64_t rank(size_t input) const { return std::ssize(shape(input)); }
  DType dtype(size_t input) const { return dtype_of(tensor(input)); }
  /// Its elements as they are stored.
  Ref raw(size_t input) const { return subgraph.value(index_of(input)); }
  /// The numbers that those stand for.
  Ref real(size_t input) const { return dequantized(raw(input), tensor(input)); }
  /// As a vector of int64.
  Ref indices(size_t input) const;
  /// The elements of a constant.
  Ints known(size_t input, std::optional<size_t> count = {}) const;
  /// In floats. An integer one has the scale of the product of the two other inputs, whatever the file gives it.
  Ref bias(size_t input, size_t left, size_t right) const;
  /// For an operator that only moves elements: the input as the first output would store it.
  Ref moved(size_t input) const;

  // Outputs

  const file::Tensor& result(size_t output = 0) const;
  /// From real numbers.
  void give(const Ref& x, file::Activation activation = file::Activation::none, size_t output = 0) const;
  void give_raw(const Ref& x, size_t output = 0) const;

  Ref node(const std::string& op, const std::vector<Argument>& arguments, const Attributes& attributes = {}) const {
    return writer.node(op, arguments, attributes);
  }
  Ref activated(const Ref& x, file::Activation activation, DType dtype = DType::f32) const;
  Ref dequantized(const Ref& x, const file::Tensor& like) const;
  Ref quantized(const Ref& x, const file::Tensor& like) const;

  Subgraph& subgraph;
  Writer& writer;
  const file::Operator& table;
  Ints inputs;
  Ints outputs;

private:
  int64_t index_of(size_t input) const;

  const file::OperatorCode& code_;
};

/// The builtin operators by their codes, and the custom ones that are known by their names.
class Rules {
public:
  using Rule = std::function<void(const Operation&)>;
  struct Builtin {
    std::string_view name;
    Rule rule;
  };

  void add(int32_t code, std::string_view name, Rule rule) { builtin[code] = {name, std::move(rule)}; }

  std::map<int32_t, Builtin> builtin;
  std::map<std::string, Rule> custom;
};

/// The custom options of most operators: a FlexBuffer that maps names to numbers and strings.
Attributes custom_attributes(const file::Operator& table);

} // namespace ingot::translator::tflite
