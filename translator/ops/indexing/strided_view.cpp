#include "ops/indexing/strided_view.hpp"

#include <algorithm>

#include "ir/builder.hpp"
#include "ir/limits.hpp"
#include "ops/indexing/gather.hpp"
#include "ops/sizes.hpp"

namespace ingot::translator {
namespace {

/// Takes the innermost axis off the indices, and leaves the first of each of its runs.
bool peel_axis(Ints& indices, StridedView& view) {
  const int64_t step = indices[1] - indices[0];
  size_t count = 2;
  while (count < indices.size() && indices[count] - indices[count - 1] == step) ++count;
  if (indices.size() % count != 0) return false;
  Ints firsts;
  for (size_t i = 0; i < indices.size(); ++i) {
    if (i % count == 0) {
      firsts.push_back(indices[i]);
    } else if (indices[i] - indices[i - 1] != step) {
      return false;
    }
  }
  view.counts.insert(view.counts.begin(), static_cast<int64_t>(count));
  view.steps.insert(view.steps.begin(), step);
  indices = std::move(firsts);
  return true;
}

} // namespace

std::string StridedView::attributes() const {
  return text("axis={} start={} counts={} steps={}", axis, start, to_string(counts), to_string(steps));
}

std::optional<Layout> StridedView::apply(const Layout& operand) const {
  Layout result = operand;
  const Dim& stride = operand.strides[axis];
  result.offset = operand.offset + start * stride;
  result.shape.insert(result.shape.erase(result.shape.begin() + axis), counts.begin(), counts.end());
  result.strides.erase(result.strides.begin() + axis);
  for (int64_t i = 0; i < std::ssize(steps); ++i)
    result.strides.insert(result.strides.begin() + axis + i, steps[i] * stride);
  return result;
}

Value gather_as_view(Value x, Value indices, int64_t axis) {
  const Tensor* known = indices.constant();
  if (known == nullptr || !is_integer(known->dtype()) || known->count() < 2) return {};
  if (x.constant() != nullptr || x.from<Sizes>() != nullptr) return {};
  Ints rest = known->integers();
  const auto [lowest, highest] = std::minmax_element(rest.begin(), rest.end());
  if (*lowest < 0 || *highest >= x.dim(axis).lower()) return {};

  StridedView view;
  view.axis = axis;
  view.start = rest[0];
  while (rest.size() > 1) {
    if (!peel_axis(rest, view) || x.rank() + std::ssize(view.counts) > limits::rank) return {};
  }
  const Shape shape = Gather(axis).infer({x.type(), indices.type()})[0].shape;
  return reshape(x.graph().add(std::move(view), {x})[0], shape);
}

} // namespace ingot::translator
