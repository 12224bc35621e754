#include "weights/layouts/panels.hpp"

#include "ir/builder.hpp"

namespace ingot::translator {

Value Panels::pack(Value matrices) const {
  Shape shape = matrices.shape();
  shape.back() = count() * panel_width - columns;
  if (shape.back() != 0) matrices = concat({matrices, full(matrices.graph(), shape, 0, matrices.dtype())}, -1);
  shape.back() = count();
  shape.emplace_back(panel_width);
  return move_axis(reshape(matrices, shape), -2, -3);
}

Tensor Panels::unpack(const Tensor& panels) const {
  const int64_t depth = panels.sizes()[panels.rank() - 2];
  Ints sizes(panels.sizes().begin(), panels.sizes().end() - 3);
  sizes.insert(sizes.end(), {depth, columns});
  Tensor matrices(panels.dtype(), sizes);
  for (int64_t row = 0; row * columns < matrices.count(); ++row) {
    for (int64_t panel = 0; panel < count(); ++panel) {
      const int64_t first = panel * panel_width;
      matrices.copy_elements(row * columns + first, panels,
                             ((row / depth * count() + panel) * depth + row % depth) * panel_width,
                             std::min<int64_t>(panel_width, columns - first));
    }
  }
  return matrices;
}

Value PairPanels::from_panels(Value panels) {
  Shape shape(panels.shape().begin(), panels.shape().end() - 2);
  const Value rows =
      reshape(cast(panels, DType::bf16), {floor_div(element_count(panels.shape()), 2 * panel_width), 2, panel_width});
  shape.insert(shape.end(), {floor_div(panels.dim(-2), 2), 2 * panel_width});
  return reshape(transpose(rows, {0, 2, 1}), shape);
}

Tensor PairPanels::unpack(const Tensor& pairs) const {
  const Tensor rows = pairs.strided_copy({pairs.count() / (2 * panel_width), 2, panel_width}, {2 * panel_width, 1, 2});
  Ints sizes = pairs.sizes();
  sizes[sizes.size() - 2] *= 2;
  sizes.back() = panel_width;
  return Panels{columns}.unpack(rows.reshaped(sizes));
}

Value SplitPanels::pack(Value matrix) const {
  if (split == columns) return Panels{columns}.pack(matrix);
  return concat({Panels{split}.pack(slice(matrix, 1, 0, split)),
                 Panels{columns - split}.pack(slice(matrix, 1, split, columns - split))},
                0);
}

Tensor SplitPanels::unpack(const Tensor& panels) const {
  const int64_t depth = panels.sizes()[1];
  const int64_t second = Panels{split}.count() * panel_width;
  const int64_t width = second + columns - split;
  const Tensor with_gap = Panels{width}.unpack(panels);
  Tensor matrix(panels.dtype(), {depth, columns});
  for (int64_t row = 0; row < depth; ++row) {
    matrix.copy_elements(row * columns, with_gap, row * width, split);
    matrix.copy_elements(row * columns + split, with_gap, row * width + second, columns - split);
  }
  return matrix;
}

Value ByTap::pack(Value filters) {
  return reshape(transpose(filters, {1, 0, 2}), {filters.dim(1), filters.dim(0) * filters.dim(2)});
}

Tensor ByTap::unpack(const Tensor& by_tap) {
  const int64_t channels = by_tap.sizes()[1];
  return by_tap.strided_copy({channels, by_tap.sizes()[0], 1}, {1, channels, 0});
}

} // namespace ingot::translator
