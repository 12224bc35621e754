// The graph: nodes in the order in which they run, each a primitive over earlier values.
#pragma once

#include <type_traits>

#include "ir/primitive.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {

/// The ONNX node that a piece of work came from.
struct Origin {
  std::string name;
  std::string op;
  /// With --stream: its first input that grows with the clip.
  std::string timed_input{};
  bool operator==(const Origin&) const = default;
};

/// "node 'conv1' (Conv)"
std::string describe(const Origin& origin);

/// One output of a node. A default-constructed Value stands for an absent operand.
struct Value {
  Node* node = nullptr;
  size_t index = 0;

  explicit operator bool() const { return node != nullptr; }
  /// Whether two handles are the same value. The builder's equal() compares elements.
  bool operator==(const Value&) const = default;

  Graph& graph() const;
  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int64_t rank() const { return type().rank(); }
  /// A negative axis counts from the end.
  const Dim& dim(int64_t axis) const { return shape()[normalize_axis(axis, rank())]; }
  /// How many operands and graph outputs read it.
  int64_t uses() const;

  /// Its elements if they are known, or null.
  const Tensor* constant() const;
  /// The primitive that produced it if that is a P, or null.
  template <class P> const P* from() const;
  /// An input of the node that produced it.
  Value operand(size_t position) const;
};

using Values = std::vector<Value>;

struct ValueHash {
  size_t operator()(const Value& value) const { return std::hash<Node*>()(value.node) + value.index; }
};

struct Node {
  Graph* graph;
  PrimitivePtr primitive;
  Values inputs;
  std::vector<Type> types;   ///< Of the outputs.
  std::vector<int64_t> uses; ///< Of the outputs.
  std::vector<Origin> origins;

  template <class P> const P* as() const { return dynamic_cast<const P*>(primitive.get()); }
  Value output(size_t index = 0) { return {this, index}; }
  Values outputs();
};

template <class P> const P* Value::from() const { return node->as<P>(); }

struct Carried {
  size_t input;
  size_t output;
};

/// A model's main graph, or the body of a branch or loop. A body reads outer values only through its
/// inputs, so each graph can be rewritten and planned alone. Named sizes are visible in all bodies.
///
/// A node may use a size that an earlier Measure defines, or rely on an earlier Check, with no edge
/// between them. So work may move to a later position, never to an earlier one.
class Graph {
public:
  explicit Graph(Graph* parent = nullptr);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  Value add_input(Type type);
  /// The earlier input's node stays, for the caller to replace in a rewrite.
  Value replace_input(size_t position, Type type);
  Value add_constant(Tensor tensor);

  /// Appends a node, or constants if its result is known already.
  Values add(PrimitivePtr primitive, Values inputs);
  template <class P, class = std::enable_if_t<std::is_base_of_v<Primitive, P>>> Values add(P primitive, Values inputs) {
    return add(std::make_shared<const P>(std::move(primitive)), std::move(inputs));
  }

  /// Makes a value of an enclosing graph usable here: as a copy if it has no operands, or else as a further input.
  Value capture(Value outer);
  /// The parent's values behind the last inputs, in order. Only meaningful until the body is attached.
  const Values& captures() const { return captures_; }

  /// A name for a new size that no other in the model has.
  std::string fresh_size_name(const std::string& stem);

  void set_outputs(Values values);
  const Values& inputs() const { return inputs_; }
  const Values& outputs() const { return outputs_; }
  const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }
  Graph* parent() const { return parent_; }

  /// Given to each node that is added.
  std::vector<Origin> current_origins;
  /// Inputs and outputs, by position, that are one piece of memory: state, or what a loop carries.
  std::vector<Carried> carried;
  /// In the main graph: the bytes that folding may still make. What does not fit is computed at run time.
  int64_t folding_allowance;

private:
  friend class Rewriter;
  Graph& root() { return parent_ != nullptr ? parent_->root() : *this; }
  std::optional<Values> fold(const PrimitivePtr& primitive, const Values& inputs, const std::vector<Type>& types);
  Node& append(PrimitivePtr primitive, Values inputs, std::vector<Type> types);

  Graph* parent_;
  std::vector<std::unique_ptr<Node>> nodes_;
  Values inputs_;
  Values outputs_;
  Values captures_;
  int64_t size_count_ = 0;
};

} // namespace ingot::translator
