#include "ops/indexing/gather.hpp"

#include "support/error.hpp"

namespace ingot::translator {

std::vector<Type> Gather::infer(const std::vector<Type>& inputs) const {
  if (!is_integer(inputs[1].dtype)) fail("indices must be integers, not {}", to_string(inputs[1].dtype));
  Type result = inputs[0];
  result.shape.insert(result.shape.erase(result.shape.begin() + axis), inputs[1].shape.begin(), inputs[1].shape.end());
  return {result};
}

void Gather::evaluate(Evaluation& evaluation) const {
  const Tensor& data = evaluation.inputs[0];
  const Ints indices = evaluation.inputs[1].integers();
  const Ints sizes = fixed_sizes(around_axis(data.type().shape, axis));
  const int64_t extent = sizes[1];
  const int64_t inner = sizes[2];
  int64_t written = 0;
  for (int64_t outer = 0; outer < sizes[0]; ++outer) {
    for (const int64_t index : indices) {
      if (index < -extent || index >= extent) {
        fail(Status::index_out_of_range, "index {} lies outside an axis of {} elements", index, extent);
      }
      evaluation.outputs[0].copy_elements(written, data,
                                          (outer * extent + (index < 0 ? index + extent : index)) * inner, inner);
      written += inner;
    }
  }
}

bool Gather::accepts_input(const Node& /*node*/, size_t index, const Layout& layout) const {
  if (index == 1 || layout.is_dense()) return layout.is_dense();
  const std::optional<Layout> rows = layout.reshaped(around_axis(layout.shape, axis));
  return rows && rows->has_unit_inner_stride();
}

} // namespace ingot::translator
