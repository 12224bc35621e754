#include "frontend/common/boundary_type.hpp"

#include <algorithm>

#include "ir/builder.hpp"
#include "ops/indexing/ragged.hpp"
#include "ops/sizes.hpp"

namespace ingot::translator {
namespace {

void require_within(Graph& graph, const Dim& size, const CommonExtent& type) {
  if (type.exact) return require_equal(graph, size, *type.exact, "a size changes", Status::bound_exceeded);
  require_at_least(graph, type.upper, size, text("a size of {} exceeds its bound of {}", to_string(size), type.upper),
                   Status::bound_exceeded);
}

Values pack_tensor(const Datum& content, const CommonType& type, Graph& graph) {
  Shape least;
  for (const CommonExtent& extent : type.extents) least.push_back(extent.exact.value_or(extent.lower));
  const Value x = content ? content.parts[0] : zeros(graph, least, type.dtype);
  if (const auto shape = type.exact()) return {conform(x, *shape)};
  for (int64_t axis = 0; axis < x.rank(); ++axis) require_within(graph, x.dim(axis), type.extents[axis]);
  return {flatten_padded(x, type.room().value()), sizes_vector(graph, x.shape())};
}

Values pack_sequence(const Datum& content, const BoundaryType& type, const CommonType& element, Graph& graph) {
  const Table given = content.parts.empty() ? Table::empty(graph, element) : Table::of(content);
  require_within(graph, given.length, type.length);
  const Table table = given.resized(element, type.capacity);
  Values parts{conform(table.rows, {type.capacity, element.room()})};
  if (!element.exact()) parts.push_back(table.shapes);
  if (!type.length.exact) parts.push_back(size_scalar(graph, given.length));
  return parts;
}

Datum unpack_tensor(Values::const_iterator& next, const CommonType& type, const std::string& stem) {
  const Value elements = *next++;
  return type.exact() ? elements : leading_tensor(elements, measure_shape(type, *next++, stem));
}

Datum unpack_sequence(Values::const_iterator& next, const BoundaryType& type, const CommonType& element,
                      const std::string& stem) {
  const Value rows = *next++;
  const auto shape = element.exact();
  const Value shapes = shape ? expand(sizes_vector(rows.graph(), *shape), {type.capacity, element.rank()}) : *next++;
  const Dim length =
      type.length.exact ? *type.length.exact : measure(*next++, type.length.lower, type.length.upper, stem);
  return Table{element, rows, shapes, length}.datum(type.half);
}

} // namespace

bool is_visible_outside(const Dim& size, const Graph& body, const SymbolPtr& counter) {
  return std::ranges::none_of(size.named_symbols(), [&](const SymbolPtr& symbol) {
    const auto defines_it = [&](const auto& node) {
      const auto* measure = node->template as<Measure>();
      return measure != nullptr && measure->symbol->name == symbol->name;
    };
    return (counter != nullptr && counter->name == symbol->name) || std::ranges::any_of(body.nodes(), defines_it);
  });
}

BoundaryType boundary_type_of(const Datum& datum, const std::function<bool(const Dim&)>& visible) {
  const Datum content = content_of(datum);
  BoundaryType type{element_dtype(datum), datum.half, {}, is_optional(datum), is_sequence(content)};
  if (type.is_sequence && !is_list(content)) {
    type.tensor = content.structure->element;
    type.capacity = content.parts[0].dim(0).upper();
  } else {
    for (const Value part : content.parts) {
      type.tensor = type.tensor ? merge(*type.tensor, CommonType::of(part.type())) : CommonType::of(part.type());
    }
    type.capacity = type.is_sequence ? std::ssize(content.parts) : 0;
  }
  if (type.is_sequence) type.length = CommonExtent::of(length_of(content));

  const auto hide = [&](CommonExtent& extent) {
    if (extent.exact && !visible(*extent.exact)) extent = CommonExtent::between(extent.lower, extent.upper);
  };
  hide(type.length);
  if (type.tensor) std::ranges::for_each(type.tensor->extents, hide);
  return type;
}

BoundaryType merge(const BoundaryType& a, const BoundaryType& b) {
  if (a.is_sequence != b.is_sequence) fail("it mixes a sequence and a tensor");
  BoundaryType both = a.tensor ? a : b;
  if (a.tensor && b.tensor) both.tensor = merge(*a.tensor, *b.tensor);
  both.half = a.half ? a.half : b.half;
  both.is_optional = a.is_optional || b.is_optional;
  both.length = merge(a.length, b.length);
  both.capacity = std::max(a.capacity, b.capacity);
  return both;
}

Values pack(const Datum& datum, const BoundaryType& type, Graph& graph) {
  Values parts;
  if (type.tensor) {
    const Datum content = content_of(datum);
    parts = type.is_sequence ? pack_sequence(content, type, *type.tensor, graph)
                             : pack_tensor(content, *type.tensor, graph);
  }
  if (type.is_optional) parts.push_back(presence(datum, graph));
  return parts;
}

Datum unpack(Values::const_iterator& next, const BoundaryType& type, const std::string& stem) {
  Datum content = type.is_sequence ? make_list({}, type.dtype) : Datum{};
  if (type.tensor) {
    content =
        type.is_sequence ? unpack_sequence(next, type, *type.tensor, stem) : unpack_tensor(next, *type.tensor, stem);
  }
  content.half = type.half;
  return type.is_optional ? make_optional(content, *next++, type.dtype) : content;
}

Datum captured(Datum datum, Graph& body) {
  for (Value& part : datum.parts) part = body.capture(part);
  return datum;
}

} // namespace ingot::translator
