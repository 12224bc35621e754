#include "ir/lineage.hpp"

#include <algorithm>

#include "ops/elementwise/map.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/indexing/gather.hpp"
#include "ops/indexing/pad.hpp"
#include "ops/indexing/view.hpp"
#include "ops/source.hpp"

namespace ingot::translator {
namespace {

template <class... Kinds> bool is_any_of(const Primitive& primitive) {
  return (... || (dynamic_cast<const Kinds*>(&primitive) != nullptr));
}

/// Zeros that fill up a tensor fit any type.
bool is_zero_filling(Value x) {
  return lineage_of(x) == 0 && std::ranges::all_of(x.constant()->elements<float>(), [](float y) { return y == 0; });
}

} // namespace

Lineage lineage_of(Value constant) {
  const auto* source = constant.from<Constant>();
  return source != nullptr ? source->lineage : 0;
}

Lineage lineage_of(const Primitive& primitive, const Values& constants) {
  if (std::ranges::all_of(constants, [](Value x) { return lineage_of(x) == 0; })) return 0;
  std::string recipe = text("{} {}", primitive.name(), primitive.attributes());
  for (const Value constant : constants) recipe += text(" {}", lineage_of(constant));
  return std::hash<std::string>()(recipe);
}

DType stored_type(Value x) {
  const auto* source = x.from<Constant>();
  return source != nullptr ? source->stored : x.dtype();
}

std::optional<DType> stored_type(const Primitive& primitive, const Values& constants) {
  if (const auto* map = dynamic_cast<const Map*>(&primitive)) {
    const MapStep& last = map->program.back();
    const bool widens = map->program.size() == 2 && last.op == MapOp::cast && last.dtype == DType::f32;
    return widens && is_half(map->program[0].dtype) ? std::optional(map->program[0].dtype) : std::nullopt;
  }
  if (!is_any_of<ViewPrimitive, Concat, Gather, Pad>(primitive)) return std::nullopt;
  const auto narrow = std::ranges::find_if(constants, [](Value x) { return stored_type(x) != x.dtype(); });
  if (narrow == constants.end()) return std::nullopt;
  const DType stored = stored_type(*narrow);
  const auto fits = [&](Value x) { return x.dtype() != DType::f32 || stored_type(x) == stored || is_zero_filling(x); };
  return std::ranges::all_of(constants, fits) ? std::optional(stored) : std::nullopt;
}

Value add_constant(Graph& graph, Tensor tensor, Lineage lineage, std::optional<DType> stored) {
  const Value value = graph.add_constant(tensor);
  if (lineage != 0 || stored) value.node->primitive = std::make_shared<Constant>(std::move(tensor), lineage, stored);
  return value;
}

} // namespace ingot::translator
