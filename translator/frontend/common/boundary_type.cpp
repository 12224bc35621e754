#include "frontend/common/boundary_type.hpp"

#include <algorithm>

#include "ir/builder.hpp"
#include "ops/indexing/ragged.hpp"
#include "ops/sizes.hpp"

namespace ingot::translator {
namespace {

void require_within(Graph& graph, const Dim& size, const ExtentForm& form) {
  if (form.exact) return require_equal(graph, size, *form.exact, "a size changes", Status::bound_exceeded);
  require_at_least(graph, form.upper, size, text("a size of {} exceeds its bound of {}", to_string(size), form.upper),
                   Status::bound_exceeded);
}

Values pack_tensor(const Datum& content, const TensorForm& form, Graph& graph) {
  Shape least;
  for (const ExtentForm& extent : form.extents) least.push_back(extent.exact.value_or(extent.lower));
  const Value x = content ? content.parts[0] : zeros(graph, least, form.dtype);
  if (const auto shape = form.exact()) return {conform(x, *shape)};
  for (int64_t axis = 0; axis < x.rank(); ++axis) require_within(graph, x.dim(axis), form.extents[axis]);
  return {stow(x, form.room().value()), sizes_vector(graph, x.shape())};
}

Values pack_sequence(const Datum& content, const Form& form, const TensorForm& element, Graph& graph) {
  const Table given = content.parts.empty() ? Table::empty(graph, element) : Table::of(content);
  require_within(graph, given.length, form.length);
  const Table table = given.resized(element, form.capacity);
  Values parts{conform(table.rows, {form.capacity, element.room()})};
  if (!element.exact()) parts.push_back(table.shapes);
  if (!form.length.exact) parts.push_back(size_scalar(graph, given.length));
  return parts;
}

Datum unpack_tensor(Values::const_iterator& next, const TensorForm& form, const std::string& stem) {
  const Value elements = *next++;
  return form.exact() ? elements : leading_tensor(elements, measure_shape(form, *next++, stem));
}

Datum unpack_sequence(Values::const_iterator& next, const Form& form, const TensorForm& element,
                      const std::string& stem) {
  const Value rows = *next++;
  const auto shape = element.exact();
  const Value shapes = shape ? expand(sizes_vector(rows.graph(), *shape), {form.capacity, element.rank()}) : *next++;
  const Dim length =
      form.length.exact ? *form.length.exact : measure(*next++, form.length.lower, form.length.upper, stem);
  return Table{element, rows, shapes, length}.datum(form.half);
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

Form form_of(const Datum& datum, const std::function<bool(const Dim&)>& visible) {
  const Datum content = content_of(datum);
  Form form{element_dtype(datum), datum.half, {}, is_optional(datum), is_sequence(content)};
  if (form.is_sequence && !is_list(content)) {
    form.tensor = content.structure->element;
    form.capacity = content.parts[0].dim(0).upper();
  } else {
    for (const Value part : content.parts) {
      form.tensor = form.tensor ? merge(*form.tensor, TensorForm::of(part.type())) : TensorForm::of(part.type());
    }
    form.capacity = form.is_sequence ? std::ssize(content.parts) : 0;
  }
  if (form.is_sequence) form.length = ExtentForm::of(length_of(content));

  const auto hide = [&](ExtentForm& extent) {
    if (extent.exact && !visible(*extent.exact)) extent = ExtentForm::between(extent.lower, extent.upper);
  };
  hide(form.length);
  if (form.tensor) std::ranges::for_each(form.tensor->extents, hide);
  return form;
}

Form merge(const Form& a, const Form& b) {
  if (a.is_sequence != b.is_sequence) fail("it mixes a sequence and a tensor");
  Form both = a.tensor ? a : b;
  if (a.tensor && b.tensor) both.tensor = merge(*a.tensor, *b.tensor);
  both.half = a.half ? a.half : b.half;
  both.is_optional = a.is_optional || b.is_optional;
  both.length = merge(a.length, b.length);
  both.capacity = std::max(a.capacity, b.capacity);
  return both;
}

Values pack(const Datum& datum, const Form& form, Graph& graph) {
  Values parts;
  if (form.tensor) {
    const Datum content = content_of(datum);
    parts = form.is_sequence ? pack_sequence(content, form, *form.tensor, graph)
                             : pack_tensor(content, *form.tensor, graph);
  }
  if (form.is_optional) parts.push_back(presence(datum, graph));
  return parts;
}

Datum unpack(Values::const_iterator& next, const Form& form, const std::string& stem) {
  Datum content = form.is_sequence ? make_list({}, form.dtype) : Datum{};
  if (form.tensor) {
    content =
        form.is_sequence ? unpack_sequence(next, form, *form.tensor, stem) : unpack_tensor(next, *form.tensor, stem);
  }
  content.half = form.half;
  return form.is_optional ? make_optional(content, *next++, form.dtype) : content;
}

Datum captured(Datum datum, Graph& body) {
  for (Value& part : datum.parts) part = body.capture(part);
  return datum;
}

} // namespace ingot::translator
