// The layouts in which the integer kernels read their filters.
#pragma once

#include "ingot/kernels/integer/layout.hpp"
#include "ops/integer/integer_conv.hpp"

namespace ingot::translator {

/// The tables are the members of the kernel's struct of that name, in their order.
struct IntegerLayout {
  enum class Kind : uint8_t {
    panels,          ///< PanelFilters: weights, sums, scales, biases, and zero points if any weight exceeds int8.
    depthwise,       ///< DepthwiseFilters: weights, sums, scales and biases.
    micro,           ///< MicroFilters: weights, biases, multipliers, and offsets if any weight exceeds int8.
    micro_depthwise, ///< MicroDepthwiseFilters: the same.
  };

  Kind kind = Kind::panels;
  Runs runs = Runs::rows; ///< For panels.

  std::string name() const;
  std::vector<Tensor> pack(const IntegerConv& conv, const IntegerFilters& filters) const;
  /// Scales and biases come back as the kernel rounds them.
  IntegerFilters unpack(const IntegerConv& conv, std::span<const Tensor> tables) const;

  bool is_micro() const { return kind == Kind::micro || kind == Kind::micro_depthwise; }
};

std::string_view to_string(Runs runs);

/// The micro layouts take weights with at most one zero point, and keep a bias and its scale in 32 bits each.
bool fits_micro_layouts(const IntegerFilters& filters);

} // namespace ingot::translator
