#include "ops/indexing/ring.hpp"

#include <algorithm>

namespace ingot::translator {

std::string RingWrite::attributes() const {
  return text("at {} history={} period={} {} {}..{}", to_string(offset), history, period, to_string(padding),
              to_string(settled), to_string(early));
}

void RingWrite::evaluate(Evaluation& evaluation) const {
  const Tensor& block = evaluation.inputs[1];
  const Tensor& before = evaluation.inputs[2];
  Tensor& ring = evaluation.outputs[0];
  const int64_t width = ring.count() / ring.sizes()[0];
  const int64_t first = offset.evaluate(evaluation.bindings);
  const int64_t end = first + history + block.sizes()[0];
  ring.copy_elements(0, evaluation.inputs[0], 0, ring.count());
  ring.copy_elements((first + history) * width, block, 0, block.count());

  const int64_t start = first + early.evaluate(evaluation.bindings);
  for (int64_t slot = first + settled.evaluate(evaluation.bindings); slot < std::min(start, end); ++slot) {
    const int64_t source = padded_source(padding, slot - start, INT32_MAX);
    if (source >= 0 && start + source < end) {
      ring.copy_elements(slot * width, ring, (start + source) * width, width);
    } else {
      ring.copy_elements(slot * width, before, std::max<int64_t>(before.sizes()[0] + slot - start, 0) * width, width);
    }
  }
  for (int64_t slot = std::max(first + history, period); slot < end; ++slot)
    ring.copy_elements((slot - period) * width, ring, slot * width, width);
}

} // namespace ingot::translator
