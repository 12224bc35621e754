#include "ops/indexing/cache_update.hpp"

#include "ir/builder.hpp"

namespace ingot::translator {

Shape CacheUpdate::as_heads(const Shape& shape, const Dim& sequences) const {
  return {sequences, element_count(shape, sequences == 1 ? 0 : 1, axis), shape[axis],
          element_count(shape, axis + 1, std::ssize(shape))};
}

void CacheUpdate::evaluate(Evaluation& evaluation) const {
  const Tensor& cache = evaluation.inputs[0];
  const Tensor& tokens = evaluation.inputs[1];
  const Tensor& starts = evaluation.inputs[2];
  const Ints sizes = fixed_sizes(as_heads(cache.type().shape, starts.count()));
  const int64_t slots = sizes[2];
  const int64_t depth = sizes[3];
  const int64_t count = tokens.sizes()[axis];
  const int64_t end_of_zeros = cleared.evaluate(evaluation.bindings);
  for (int64_t head = 0; head < sizes[0] * sizes[1]; ++head) {
    const int64_t start = starts.integer(head / sizes[1]);
    for (int64_t slot = 0; slot < slots; ++slot) {
      const int64_t position = (head * slots + slot) * depth;
      if (slot >= start && slot < start + count) {
        evaluation.outputs[0].copy_elements(position, tokens, (head * count + slot - start) * depth, depth);
      } else if (slot < start || slot >= end_of_zeros) {
        evaluation.outputs[0].copy_elements(position, cache, position, depth);
      }
    }
  }
}

bool CacheUpdate::accepts_input(const Node& node, size_t index, const Layout& layout) const {
  if (index != 1) return layout.is_dense();
  const std::optional<Layout> heads = layout.reshaped(as_heads(layout.shape, node.inputs[2].dim(0)));
  return heads && heads->has_unit_inner_stride();
}

Value update_cache(Value cache, Value tokens, Value starts, int64_t axis, const Dim& cleared) {
  if (tokens.dtype() != cache.dtype())
    fail("cannot put {} into {}", to_string(tokens.dtype()), to_string(cache.dtype()));
  Shape shape = cache.shape();
  shape[axis] = tokens.dim(axis);
  const Value firsts = reshape(cast(starts, DType::i64), {element_count(starts.shape())});
  return cache.graph().add(CacheUpdate(axis, cleared), {cache, conform(tokens, shape), firsts})[0];
}

} // namespace ingot::translator
