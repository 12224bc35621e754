#include "ir/graph.hpp"

#include <algorithm>

#include "ir/builder.hpp"
#include "ir/evaluator.hpp"
#include "ir/limits.hpp"
#include "ir/lineage.hpp"
#include "ops/indexing/view.hpp"
#include "ops/source.hpp"

namespace ingot::translator {
namespace {

bool are_all_empty(const std::vector<Type>& types) {
  const auto is_empty = [](const Type& type) { return is_fixed(type.shape) && element_count(type.shape) == 0; };
  return !types.empty() && std::all_of(types.begin(), types.end(), is_empty);
}

} // namespace

std::string describe(const Origin& origin) {
  const std::string op = quoted_name(origin.op);
  return text("node {} ({})", quoted_name(origin.name), op.substr(1, op.size() - 2));
}

Graph& Value::graph() const { return *node->graph; }
const Type& Value::type() const { return node->types[index]; }
int64_t Value::uses() const { return node->uses[index]; }
Value Value::operand(size_t position) const { return node->inputs.at(position); }

const Tensor* Value::constant() const {
  const auto* source = from<Constant>();
  return source != nullptr ? &source->tensor : nullptr;
}

Values Node::outputs() {
  Values values;
  for (size_t index = 0; index < types.size(); ++index) values.push_back(output(index));
  return values;
}

Graph::Graph(Graph* parent) : folding_allowance(limits::folding_allowance), parent_(parent) {
  if (parent != nullptr) current_origins = parent->current_origins;
}

Graph::~Graph() = default;

Node& Graph::append(PrimitivePtr primitive, Values inputs, std::vector<Type> types) {
  if (std::ssize(nodes_) >= limits::nodes) fail("the model expands to more than {} operations", limits::nodes);
  for (const Value input : inputs) ++input.node->uses[input.index];
  std::vector<int64_t> uses(types.size());
  return *nodes_.emplace_back(std::make_unique<Node>(
      Node{this, std::move(primitive), std::move(inputs), std::move(types), std::move(uses), current_origins}));
}

Value Graph::add_input(Type type) {
  // Captured values stay last, where the node that owns this body passes them.
  return *inputs_.insert(inputs_.end() - std::ssize(captures_),
                         append(std::make_shared<Input>(), {}, {std::move(type)}).output());
}

Value Graph::replace_input(size_t position, Type type) {
  inputs_.at(position) = append(std::make_shared<Input>(), {}, {std::move(type)}).output();
  std::rotate(nodes_.begin(), nodes_.end() - 1, nodes_.end());
  return inputs_[position];
}

Value Graph::add_constant(Tensor tensor) {
  root().folding_allowance += limits::folding_per_weight_byte * tensor.byte_count();
  Type type = tensor.type();
  return append(std::make_shared<Constant>(std::move(tensor)), {}, {std::move(type)}).output();
}

Values Graph::add(PrimitivePtr primitive, Values inputs) {
  std::vector<Type> input_types;
  for (const Value input : inputs) {
    if (!input) fail("an operand that {} needs is missing", primitive->name());
    if (&input.graph() != this) throw std::logic_error("an operand from another graph was not captured");
    input_types.push_back(input.type());
  }
  std::vector<Type> types = primitive->infer(input_types);
  for (const Type& type : types) {
    if (type.rank() > limits::rank) fail("a tensor has {} axes, and the limit is {}", type.rank(), limits::rank);
    for (const Dim& dim : type.shape) {
      if (dim.lower() < 0)
        require_at_least(*this, dim, 0, "the result's shape " + to_string(type.shape) + " is negative");
    }
  }

  if (!primitive->has_effect() && are_all_empty(types)) {
    Values results;
    for (const Type& type : types) results.push_back(add_constant(Tensor(type.dtype, fixed_sizes(type.shape))));
    return results;
  }
  if (std::optional<Values> folded = fold(primitive, inputs, types)) return std::move(*folded);
  return append(std::move(primitive), std::move(inputs), std::move(types)).outputs();
}

std::optional<Values> Graph::fold(const PrimitivePtr& primitive, const Values& inputs, const std::vector<Type>& types) {
  if (!primitive->can_fold() || primitive->has_effect()) return std::nullopt;
  std::vector<Tensor> operands;
  for (const Value input : inputs) {
    if (input.constant() == nullptr) return std::nullopt;
    operands.push_back(*input.constant());
  }
  int64_t bytes = 0;
  for (const Type& type : types) {
    if (!is_fixed(type.shape) || max_bytes(type) > limits::folded_bytes) return std::nullopt;
    bytes += dynamic_cast<const Reshape*>(primitive.get()) != nullptr ? 0 : max_bytes(type);
  }
  // Shapes are computed with small tensors, and must fold whatever came before.
  constexpr int64_t always_affordable = 1024;
  if (bytes > std::max(root().folding_allowance, always_affordable) ||
      primitive->multiply_adds({this, primitive, inputs, types, {}, {}}).upper() > limits::folded_multiply_adds) {
    return std::nullopt;
  }
  const int64_t left = root().folding_allowance - bytes;

  Bindings none;
  const Lineage lineage = lineage_of(*primitive, inputs);
  const std::optional<DType> stored = stored_type(*primitive, inputs);
  Values results;
  for (Tensor& result : evaluate(*primitive, std::move(operands), types, none)) {
    results.push_back(translator::add_constant(*this, std::move(result), lineage, stored));
  }
  // These constants are no weights, and earn no allowance.
  root().folding_allowance = left;
  return results;
}

Value Graph::capture(Value outer) {
  if (&outer.graph() == this) return outer;
  if (const Tensor* tensor = outer.constant())
    return translator::add_constant(*this, *tensor, lineage_of(outer), stored_type(outer));
  if (outer.node->inputs.empty() && outer.from<Input>() == nullptr) return add(outer.node->primitive, {})[outer.index];

  const Value near = parent_->capture(outer);
  const auto known = std::find(captures_.begin(), captures_.end(), near);
  if (known != captures_.end()) return *(inputs_.end() - (captures_.end() - known));
  captures_.push_back(near);
  return inputs_.emplace_back(append(std::make_shared<Input>(), {}, {near.type()}).output());
}

std::string Graph::fresh_size_name(const std::string& stem) {
  return parent_ != nullptr ? parent_->fresh_size_name(stem) : text("{}#{}", stem, ++size_count_);
}

void Graph::set_outputs(Values values) {
  for (const Value output : outputs_) --output.node->uses[output.index];
  outputs_ = std::move(values);
  for (const Value output : outputs_) ++output.node->uses[output.index];
}

} // namespace ingot::translator
