// The layouts in which kernels read matrices of weights. They pack with views, which fold for constant weights, so
// that the same code packs a matrix that is only known at run time.
#pragma once

#include "ingot/kernels/dense/panel.hpp"
#include "ir/graph.hpp"

namespace ingot::translator {

/// [..., depth, columns] as [..., panels, depth, 16], with zeros after the last column.
struct Panels {
  int64_t columns = 0;

  std::string name() const { return text("{} columns in panels", columns); }
  Value pack(Value matrices) const;
  Tensor unpack(const Tensor& panels) const;

  int64_t count() const { return (columns + panel_width - 1) / panel_width; }
};

/// Panels as bfloat16, [..., panels, depth / 2, 32], where each column has two neighbours along the depth side by side.
struct PairPanels {
  int64_t columns = 0;

  std::string name() const { return text("{} columns in panels of pairs", columns); }
  /// From what Panels::pack() gives, with an even depth.
  static Value from_panels(Value panels);
  Tensor unpack(const Tensor& pairs) const;
};

/// [depth, columns] in panels, where the columns from `split` on start a panel of their own.
struct SplitPanels {
  int64_t columns = 0;
  int64_t split = 0; ///< `columns` for no split.

  std::string name() const { return text("{} and {} columns in panels", split, columns - split); }
  Value pack(Value matrix) const;
  Tensor unpack(const Tensor& panels) const;
};

/// The [groups, taps, outputs of a group] filters of a depthwise convolution as [taps, outputs]. They unpack as those
/// of one output in each group.
struct ByTap {
  static std::string name() { return "by tap"; }
  static Value pack(Value filters);
  static Tensor unpack(const Tensor& by_tap);
};

} // namespace ingot::translator
