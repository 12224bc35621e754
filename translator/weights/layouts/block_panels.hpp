// The layout in which kernels read block-quantised weights.
#pragma once

#include "ops/integer/block_weights.hpp"

namespace ingot::translator {

/// The operands of BlockWeights in panels. The values are [panels, words of a column, 16, 4], and the others
/// [panels, blocks, 16].
struct BlockPanels {
  BlockFormat format;

  std::string name() const { return format.name() + " in panels"; }
  /// If `may_narrow`, scales that 16 bits hold exactly are stored so.
  Values pack(const Values& constants, bool may_narrow) const;
  void unpack(std::span<Tensor> operands) const;
};

} // namespace ingot::translator
