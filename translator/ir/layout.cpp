#include "ir/layout.hpp"

namespace ingot::translator {
namespace {

/// Axes that step through memory as one.
struct Run {
  Dim size;
  Dim stride;
};

std::vector<Run> runs_from_innermost(const Layout& layout) {
  std::vector<Run> runs;
  for (int64_t axis = std::ssize(layout.shape) - 1; axis >= 0; --axis) {
    if (layout.shape[axis] == 1) continue;
    if (!runs.empty() && layout.strides[axis] == runs.back().size * runs.back().stride) {
      runs.back().size = runs.back().size * layout.shape[axis];
    } else {
      runs.push_back({layout.shape[axis], layout.strides[axis]});
    }
  }
  return runs;
}

} // namespace

Layout Layout::dense(const Shape& shape) {
  Layout layout{shape, Shape(shape.size(), 1), 0};
  for (int64_t axis = std::ssize(shape) - 2; axis >= 0; --axis) {
    layout.strides[axis] = layout.strides[axis + 1] * shape[axis + 1];
  }
  return layout;
}

bool Layout::is_dense() const {
  const std::vector<Run> runs = runs_from_innermost(*this);
  return runs.empty() || (runs.size() == 1 && runs[0].stride == 1) || element_count(shape) == 0;
}

bool Layout::has_unit_inner_stride() const {
  return shape.empty() || shape.back() == 1 || strides.back() == 1 || is_dense();
}

std::optional<Layout> Layout::reshaped(const Shape& to) const {
  Layout result = dense(to);
  result.offset = offset;
  if (is_dense()) return result;

  const std::vector<Run> runs = runs_from_innermost(*this);
  size_t run = 0;
  Dim covered = 1;
  for (int64_t axis = std::ssize(to) - 1; axis >= 0; --axis) {
    if (to[axis] == 1) continue;
    if (run == runs.size()) return std::nullopt;
    result.strides[axis] = runs[run].stride * covered;
    covered = covered * to[axis];
    if (covered == runs[run].size) {
      ++run;
      covered = 1;
    }
  }
  if (run != runs.size()) return std::nullopt;
  return result;
}

Layout Layout::transposed(const Ints& order) const { return {permute(shape, order), permute(strides, order), offset}; }

Layout Layout::sliced(int64_t axis, const Dim& start, const Dim& size, const Dim& step) const {
  Layout result = *this;
  if (size != 0) result.offset = offset + start * strides[axis];
  result.shape[axis] = size;
  if (size.upper() > 1) result.strides[axis] = strides[axis] * step;
  return result;
}

Layout Layout::expanded(const Shape& to) const {
  Layout result{to, strides, offset};
  for (size_t axis = 0; axis < to.size(); ++axis) {
    // The factor is 0 for an axis of one element and 1 for a longer one, be that known now or at run time.
    if (!always_equal(shape[axis], to[axis])) result.strides[axis] = strides[axis] * min(max(shape[axis] - 1, 0), 1);
  }
  return result;
}

bool Layout::operator==(const Layout& other) const {
  if (shape != other.shape || offset != other.offset) return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

} // namespace ingot::translator
