// Folding turns Expand and ConstantOfShape into large constants. Where a broadcast serves as well, this undoes that.
#include <cstring>

#include "ir/lineage.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/indexing/view.hpp"
#include "passes/rewriter.hpp"

namespace ingot::translator {
namespace {

/// An Expand that is not folded again.
struct Repeat final : ViewPrimitive {
  Shape shape;

  explicit Repeat(Shape to) : shape(std::move(to)) {}
  std::string_view name() const override { return "repeat"; }
  std::string attributes() const override { return to_string(shape); }
  std::optional<Layout> apply(const Layout& operand) const override { return operand.expanded(shape); }
  bool can_fold() const override { return false; }
};

bool repeats_along(const Tensor& tensor, int64_t axis) {
  const int64_t slice = dense_strides(tensor.sizes())[axis] * byte_size(tensor.dtype());
  const int64_t block = slice * tensor.sizes()[axis];
  for (int64_t start = 0; start < tensor.byte_count(); start += block) {
    if (std::memcmp(tensor.bytes() + start, tensor.bytes() + start + slice, block - slice) != 0) return false;
  }
  return true;
}

/// With one element along each axis on which it only repeats itself.
Value shrunk(Value x) {
  constexpr int64_t worth_a_look = 1024;
  if (x.constant() == nullptr || x.constant()->byte_count() < worth_a_look) return x;
  if (lineage_of(x) != 0) return x; // It need not repeat itself after retraining.
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (repeats_along(*x.constant(), axis)) x = slice(x, axis, 0, 1);
  }
  return x;
}

Value as_broadcast(Value x) {
  const Value small = shrunk(x);
  return small == x ? x : x.graph().add(Repeat(x.shape()), {small})[0];
}

Value shrink_operands(Value result) {
  const bool is_map = result.from<Map>() != nullptr;
  if (!is_map && result.from<Concat>() == nullptr) return {};
  Values inputs;
  for (const Value input : result.node->inputs) inputs.push_back(is_map ? shrunk(input) : as_broadcast(input));
  if (inputs == result.node->inputs) return {};
  return expand(result.graph().add(result.node->primitive, inputs)[0], result.shape());
}

} // namespace

bool shrink_constants(Graph& graph, const Options& /*options*/) {
  Values outputs;
  for (const Value output : graph.outputs()) outputs.push_back(as_broadcast(output));
  const bool changed = outputs != graph.outputs();
  graph.set_outputs(std::move(outputs));
  return rewrite(graph, value_rule(shrink_operands)) || changed;
}

} // namespace ingot::translator
