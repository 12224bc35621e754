#include "import/extents.hpp"

namespace ingot::translator {

int64_t extent_bound(const Call& c, OutputAxis where, std::optional<int64_t> derived, size_t operand) {
  if (derived) return *derived;
  const auto declared = c.declared_shape(where.output);
  if (declared && where.axis < std::ssize(*declared)) {
    if (const std::optional<int64_t> size = (*declared)[where.axis]) return *size;
  }
  c.refuse_unknown(operand);
}

Dim output_extent(const Call& c, Value size, OutputAxis where, std::optional<int64_t> derived, size_t operand) {
  if (const auto known = known_sizes(reshape(size, {}))) return known->front();
  return measure(size, 0, extent_bound(c, where, derived, operand), "size");
}

} // namespace ingot::translator
