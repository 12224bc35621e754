#include "ir/builder.hpp"
#include "ops/sizes.hpp"

namespace ingot::translator {

Value scalar(Graph& graph, double value, DType dtype) { return graph.add_constant(Tensor::scalar(value, dtype)); }

Value full(Graph& graph, const Shape& shape, double value, DType dtype) {
  return expand(scalar(graph, value, dtype), shape);
}

Value sizes_vector(Graph& graph, const std::vector<Dim>& sizes, DType dtype) {
  return graph.add(Sizes(dtype, {std::ssize(sizes)}, sizes), {})[0];
}

Value size_scalar(Graph& graph, const Dim& size, DType dtype) { return graph.add(Sizes(dtype, {}, {size}), {})[0]; }

Dim measure(Value x, int64_t lower, int64_t upper, const std::string& stem, Status status) {
  Graph& graph = x.graph();
  const Value count = cast(reshape(x, {}), DType::i64);
  if (const auto sizes = known_sizes(count)) {
    const Dim& size = sizes->front();
    const std::string complaint = text("{} is {}, outside {}..{}", stem, to_string(size), lower, upper);
    require_at_least(graph, size, lower, complaint, status);
    require_at_least(graph, upper, size, complaint, status);
    return min(max(size, lower), upper);
  }
  const auto symbol =
      std::make_shared<const Symbol>(Symbol{Symbol::Kind::named, graph.fresh_size_name(stem), lower, upper, 0, 0});
  graph.add(Measure(symbol, status), {count});
  return Dim(symbol);
}

void require_equal(Graph& graph, const Dim& a, const Dim& b, const std::string& complaint, Status status) {
  if (always_equal(a, b)) return;
  const Dim difference = a - b;
  if (difference.lower() > 0 || difference.upper() < 0) fail(status, "{}", complaint);
  graph.add(Check(a, Check::Relation::equal, b, status), {});
}

void require_at_least(Graph& graph, const Dim& a, const Dim& b, const std::string& complaint, Status status) {
  if (a.lower() >= b.upper()) return;
  const Dim difference = a - b;
  if (difference.upper() < 0) fail(status, "{}", complaint);
  if (difference.lower() < 0) graph.add(Check(a, Check::Relation::at_least, b, status), {});
}

} // namespace ingot::translator
