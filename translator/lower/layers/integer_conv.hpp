// An integer convolution or product whose filters are packed for its kernel.
#pragma once

#include "ops/dense/overlap.hpp"
#include "weights/layouts/integer_filters.hpp"

namespace ingot::translator {

/// Its filter operands are the layout's tables.
struct PackedIntegerConv final : IntegerConv, Overlapping {
  IntegerLayout layout;
  /// Whether the kernel has the scratch for Winograd's method, which it uses if the instruction set gains by it.
  bool allows_winograd = false;

  PackedIntegerConv(const IntegerConv& conv, IntegerLayout packing) : IntegerConv(conv), layout(packing) {}
  std::string attributes() const override { return text("{}: {}", layout.name(), IntegerConv::attributes()); }
  void evaluate(Evaluation& evaluation) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& input) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& output) const override;
  bool may_overwrite(const Node& node, size_t index) const override;
  int64_t scratch_bytes(const Node& node) const override;
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<PackedIntegerConv>(*this); }
  std::optional<int64_t> lead(const Node& node, size_t index, const Layout& input, const Layout& output) const override;

  /// For the layout of panels.
  bool has_weight_zeros() const { return filter_operands > 4; }
  /// Whether it multiplies a single row on a microcontroller.
  bool is_matvec(const Node& node) const;
};

/// Whether the kernels read the few planes of an image where they lie, with no copy that puts its channels last.
bool reads_planes(const IntegerConv& conv);

/// For the largest output of a 3 x 3 convolution of `input`.
detail::IntegerWinogradPlan winograd_plan(const IntegerConv& conv, const Shape& input);

} // namespace ingot::translator
