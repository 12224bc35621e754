#include "emit/layer.hpp"

#include <algorithm>

#include "emit/block.hpp"
#include "emit/literals.hpp"

namespace ingot::translator {

void add_all_layers(Emitters& table);

void Emitters::emit(Layer& layer) {
  static const Emitters all = [] {
    Emitters table;
    add_all_layers(table);
    return table;
  }();
  const Primitive& primitive = *layer.node().primitive;
  const auto emitter = all.table_.find(typeid(primitive));
  if (emitter == all.table_.end()) throw std::logic_error(text("there is no emitter for {}", primitive.name()));
  emitter->second(layer);
}

const Options& Layer::options() const { return block_.unit.options; }

std::string Layer::view(const Place& place) {
  const Layout& layout = place.layout;
  const std::string start = pointer(place);
  if (layout.is_dense() && is_fixed(layout.shape)) {
    const std::string sizes = to_string(layout.shape);
    return text("view<{}>({})", sizes.substr(1, sizes.size() - 2), start);
  }
  const std::string shape = dims(layout.shape);
  if (layout.is_dense()) return text("view({}, {})", start, shape);
  std::vector<std::string> strides;
  for (const Dim& stride : layout.strides) strides.push_back(stride.is_constant() ? extent(stride) : number(stride));
  return text("view({}, {}, dims({}))", start, shape, join(strides));
}

std::string Layer::view(const Place& place, const Shape& shape) {
  const std::optional<Layout> layout = place.layout.reshaped(shape);
  if (!layout)
    throw std::logic_error(
        text("{} accepted a layout that it cannot see as {}", node().primitive->name(), to_string(shape)));
  return view({place.buffer, *layout});
}

std::string Layer::pointer(const Place& place) {
  std::string start = block_.pointer(place.buffer);
  const Dim& offset = place.layout.offset;
  if (offset == 0) return start;
  return offset.is_constant() ? text("({} + {})", start, offset.value()) : text("({} + ({}))", start, number(offset));
}

std::string Layer::constant(const Tensor& tensor) {
  block_.unit.report.layers.back().weight_bytes += tensor.byte_count();
  std::string table = block_.weight(tensor);
  block_.unit.weights.note_table(node(), tensor);
  return table;
}

std::string Layer::scratch() {
  if (!step_.scratch) return "nullptr";
  return text("{}<void>(workspace, {})", block_.unit.mixes_types ? "reuse" : "at", block_.offset_of(*step_.scratch));
}

bool Layer::must_call(int64_t cost) {
  // Two of the widest vectors. Inlining saves nanoseconds there, which only a small model notices.
  constexpr int64_t most_elements = 32;
  constexpr int64_t cost_of_views = 8;
  constexpr int64_t most_inlined_cost = 1024;
  if (element_count(output().layout.shape).upper() > most_elements) return false;
  return (block_.unit.inlined_cost += cost + cost_of_views) > most_inlined_cost;
}

std::string Layer::extent(const Dim& dim) {
  return dim.is_constant() ? text("{}_c", dim.value())
                           : text("UpTo<{}>{{{}}}", std::max<int64_t>(dim.upper(), 0), number(dim));
}

std::string Layer::dims(const Shape& shape) {
  std::vector<std::string> extents;
  for (const Dim& dim : shape) extents.push_back(extent(dim));
  return "dims(" + join(extents) + ")";
}

std::string Layer::number(const Dim& dim) { return block_.number(dim); }

std::string Layer::define_size(const SymbolPtr& symbol, const std::string& expression) {
  std::string name = block_.name_size(*symbol);
  statement(text("[[maybe_unused]] const Index {} = {};", name, expression));
  return name;
}

void Layer::include(const std::string& header) { block_.unit.includes.insert(header); }

void Layer::multiplies_bytes() { block_.unit.multiplies_bytes = true; }

std::string Layer::define(const std::string& stem, const std::string& definition) {
  Emission& unit = block_.unit;
  const auto [entry, is_new] = unit.definitions.emplace(definition, "");
  if (is_new) {
    entry->second = unit.unique(stem);
    // A dollar inside a string literal is a model's text.
    bool in_string = false;
    for (size_t i = 0; i < definition.size(); ++i) {
      const size_t length = in_string && definition[i] == '\\' ? 2 : 1;
      in_string ^= definition[i] == '"';
      unit.definition_text += definition[i] == '$' && !in_string ? entry->second : definition.substr(i, length);
      i += length - 1;
    }
    unit.definition_text += definition.ends_with('\n') ? "\n" : "\n\n";
  }
  return entry->second;
}

std::string Layer::variable(const std::string& stem) {
  return block_.unit.unique(text("{}_{}", stem, block_.unit.report.layers.size() - 1));
}

void Layer::call(const std::string& kernel, const std::vector<std::string>& arguments) {
  block_.unit.code.list(kernel + "(", arguments, ");", {.continuation = "    "});
}

void Layer::try_call(const std::string& kernel, const std::vector<std::string>& arguments) {
  const std::optional<std::string> note = failure_note();
  if (note) statement(text("INGOT_TRY(in_layer({},", *note));
  block_.unit.code.list((note ? "    " : "INGOT_TRY(") + kernel + "(", arguments, note ? ")));" : "));",
                        {.continuation = "    "});
}

void Layer::fail_if(const std::string& condition, Status status) {
  const std::optional<std::string> note = failure_note();
  statement(text("if ({}) return {};", condition,
                 note ? text("in_layer({}, {})", *note, status_literal(status)) : status_literal(status)));
}

std::optional<std::string> Layer::failure_note() {
  if (!names_failed_layers(options())) return std::nullopt;
  Report& report = block_.unit.report;
  report.notes_failures = true;
  const std::vector<Origin>& origins = node().origins;
  const std::string source = origins.empty() ? std::string(node().primitive->name())
                                             : text("{} {}", origins[0].op, quoted_name(origins[0].name));
  return "workspace, " + string_literal(text("layer {} ({})", report.layers.size() - 1, source));
}

void Layer::statement(const std::string& line) { block_.unit.code.line("{}", line); }

void Layer::open(const std::string& head) {
  statement(head.empty() ? "{" : head + " {");
  block_.unit.code.indent();
  block_.enter_scope();
}

void Layer::reopen(const std::string& head) {
  block_.leave_scope();
  block_.unit.code.outdent();
  open("} " + head);
}

void Layer::close() {
  block_.leave_scope();
  block_.unit.code.outdent();
  statement("}");
}

void Layer::body(size_t index, const std::vector<std::string>& inputs, const std::vector<std::string>& outputs) {
  const int64_t offset = step_.scratch ? block_.offset_of(*step_.scratch) + step_.bodies_offset : 0;
  BlockWriter(block_.unit, step_.bodies.at(index), inputs, outputs, offset, &block_).write();
}

} // namespace ingot::translator
