#include "emit/block.hpp"

#include "emit/literals.hpp"
#include "ops/sizes.hpp"

#include "target/target.hpp"

namespace ingot::translator {
namespace {

/// A compiler's time grows faster than the length of a function, so a long block is cut into stages.
/// So does its stack frame, which matters sooner on a microcontroller.
size_t stage_layers(const Options& options) { return target_of(options).minimizes_ram ? 16 : 64; }
constexpr size_t most_unstaged_stages = 4;

size_t layer_count(std::span<const Step> steps) {
  size_t count = steps.size();
  for (const Step& step : steps) {
    for (const Plan& body : step.bodies) count += layer_count(body.steps);
  }
  return count;
}

/// "Conv /features/0, Relu /features/2"
std::vector<std::string> origin_texts(const std::vector<Origin>& origins) {
  constexpr size_t most_named = 12;
  std::vector<std::string> texts;
  for (const Origin& origin : origins) {
    if (texts.size() == most_named) {
      texts.push_back(text("and {} more", origins.size() - most_named));
      break;
    }
    texts.push_back(comment_text(origin.op) + (origin.name.empty() ? "" : " " + comment_text(origin.name)));
  }
  return texts;
}

} // namespace

std::string Emission::unique(const std::string& wanted) {
  const int earlier = names_[wanted]++;
  return earlier == 0 ? wanted : unique(text("{}_{}", wanted, earlier + 1));
}

std::string_view Emission::type_name(DType dtype) {
  if (dtype == DType::string) includes.insert("ingot/core/string.hpp");
  if (dtype == DType::c64 || dtype == DType::c128) includes.insert("ingot/core/complex.hpp");
  if (is_narrow_float(dtype)) includes.insert("ingot/core/float_types.hpp");
  return cpp_name(dtype);
}

BlockWriter::BlockWriter(Emission& shared, const Plan& steps, std::vector<std::string> inputs,
                         std::vector<std::string> outputs, int64_t offset, const BlockWriter* outer)
    : unit(shared), plan(steps), inputs_(std::move(inputs)), outputs_(std::move(outputs)), offset_(offset),
      depth_(outer != nullptr ? outer->depth_ + 1 : 0),
      is_staged_(layer_count(steps.steps) > most_unstaged_stages * stage_layers(shared.options)) {
  if (outer != nullptr) sizes_ = outer->sizes_;
}

void BlockWriter::enter_scope() { sizes_.emplace_back(); }
void BlockWriter::leave_scope() { sizes_.pop_back(); }

std::string BlockWriter::name_size(const Symbol& symbol) {
  const std::string part = symbol.kind == Symbol::Kind::named ? identifier_part(symbol.name) : "";
  return sizes_.back()[symbol.name] = unit.unique(part.empty() ? "n_derived" : "n_" + part);
}

std::string BlockWriter::spell(const Symbol& symbol) {
  for (auto scope = sizes_.rbegin(); scope != sizes_.rend(); ++scope) {
    if (const auto known = scope->find(symbol.name); known != scope->end()) return known->second;
  }
  if (symbol.kind == Symbol::Kind::named)
    throw std::logic_error("the size " + symbol.name + " is used before it is known");
  const std::string left = number(symbol.left);
  std::string right = number(symbol.right);
  std::string value;
  if (symbol.kind == Symbol::Kind::floor_div) {
    if (!symbol.right.is_constant() && symbol.right.lower() < 1) right = text("{0} < 1 ? 1 : {0}", right);
    value = text("floor_div({}, {})", left, right);
  } else {
    value = text("{0} {2} {1} ? {0} : {1}", left, right, symbol.kind == Symbol::Kind::min ? '<' : '>');
  }
  const std::string name = name_size(symbol);
  unit.code.line("[[maybe_unused]] const Index {} = {};", name, value);
  return name;
}

std::string BlockWriter::number(const Dim& dim) {
  return to_string(dim, [this](const Symbol& symbol) { return spell(symbol); });
}

std::string BlockWriter::weight(const Tensor& tensor) {
  unit.type_name(tensor.dtype());
  return "weights." + unit.weights.add(tensor, stem_);
}

std::string BlockWriter::pointer(size_t buffer) {
  const Buffer& place = plan.buffers[buffer];
  if (place.kind == Buffer::Kind::input) return inputs_.at(place.port);
  if (place.kind == Buffer::Kind::output) return outputs_.at(place.port);
  if (place.kind == Buffer::Kind::constant && !pointers_.contains(buffer)) pointers_[buffer] = weight(place.constant);
  return pointers_.at(buffer);
}

void BlockWriter::declare(size_t buffer, const std::string& name) {
  const Buffer& place = plan.buffers[buffer];
  if (place.kind != Buffer::Kind::workspace || !declared_.insert(buffer).second) return;
  const bool is_new = !pointers_.contains(buffer);
  if (is_new) pointers_[buffer] = unit.unique(name);
  const bool may_be_unused = place.bytes == 0 || place.first_step == place.last_step || is_staged_;
  unit.code.line("{}auto* const {} = {}<{}>(workspace, {});", may_be_unused ? "[[maybe_unused]] " : "",
                 pointers_[buffer], is_new && unit.mixes_types ? "reuse" : "at", unit.type_name(place.dtype),
                 offset_of(buffer));
}

LayerReport BlockWriter::describe(const Step& step) const {
  const Node& node = *step.node;
  LayerReport layer{std::string(node.primitive->name()), node.origins, node.types};
  layer.multiply_adds_formula = node.primitive->multiply_adds(node);
  layer.multiply_adds = layer.multiply_adds_formula.upper();
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const bool is_weight = plan.buffers[step.inputs[i].buffer].kind == Buffer::Kind::constant;
    (is_weight ? layer.weight_bytes : layer.bytes_read) += max_bytes(node.inputs[i].type());
    if (!is_weight) layer.inputs.push_back(node.inputs[i].type());
  }
  for (const Type& type : node.types) layer.bytes_written += max_bytes(type);
  layer.depth = depth_;
  return layer;
}

void BlockWriter::write_step(const Step& step) {
  const size_t number = unit.report.layers.size();
  first_layers_.push_back(number);
  unit.report.layers.push_back(describe(step));
  stem_ = identifier_part(step.node->primitive->name());
  if (!step.node->origins.empty()) unit.code.list("// ", origin_texts(step.node->origins), "", {.continuation = "// "});
  if (unit.options.trace) unit.code.line("ingot_trace({});", number);
  for (const auto* places : {&step.inputs, &step.outputs}) {
    for (const Place& place : *places) declare(place.buffer, text("{}_{}", stem_, number));
  }
  for (const Place& place : step.outputs) {
    // An output that lies in the workspace takes over bytes of other types, as any tensor there does.
    const Buffer& buffer = plan.buffers[place.buffer];
    if (buffer.has_room && unit.mixes_types) unit.code.line("reuse<void>(workspace, {});", buffer.offset);
  }
  Layer layer(*this, step);
  Emitters::emit(layer);
  if (step.scratch) pointers_[*step.scratch] = text("scratch of layer {}", number);
}

void BlockWriter::write_stage(std::span<const Step> steps) {
  Code& code = unit.code;
  if (steps.data() != plan.steps.data()) code.blank();
  std::map<const Symbol*, std::string> measured;
  for (const Step& step : steps) {
    if (const auto* measure = step.node->as<Measure>())
      code.line("[[maybe_unused]] Index {} = 0;", measured[measure->symbol.get()] = name_size(*measure->symbol));
  }
  const std::string name = unit.unique(text("stage_{}", unit.report.layers.size()));
  code.line("const auto {} = [&]() INGOT_NOINLINE_LAMBDA {{", name);
  code.indent();
  enter_scope();
  declared_.clear();
  for (const Step& step : steps) {
    if (&step != steps.data()) code.blank();
    write_step(step);
    if (const auto* measure = step.node->as<Measure>())
      code.line("{} = {};", measured.at(measure->symbol.get()), spell(*measure->symbol));
  }
  leave_scope();
  code.line("return Status::ok;");
  code.outdent();
  code.line("}};");
  code.line("INGOT_TRY({}());", name);
}

void BlockWriter::write() {
  for (std::span<const Step> rest = plan.steps; !rest.empty();) {
    size_t count = 1;
    if (is_staged_) {
      for (size_t layers = layer_count(rest.first(1)); count < rest.size() && layers < stage_layers(unit.options);
           ++count)
        layers += layer_count(rest.subspan(count, 1));
      write_stage(rest.first(count));
    } else {
      if (rest.size() < plan.steps.size()) unit.code.blank();
      write_step(rest.front());
    }
    rest = rest.subspan(count);
  }
  first_layers_.push_back(unit.report.layers.size());
  for (const auto& [index, name] : pointers_) {
    const Buffer& buffer = plan.buffers[index];
    if (depth_ > 0 || buffer.kind != Buffer::Kind::workspace) continue;
    unit.report.buffers.push_back(
        {name, buffer.offset, buffer.bytes, first_layers_[buffer.first_step], first_layers_[buffer.last_step + 1] - 1});
  }
  for (const Buffer& buffer : plan.buffers) {
    if (!buffer.has_room) continue;
    const bool is_input = buffer.kind == Buffer::Kind::input;
    (is_input ? unit.report.input_offsets : unit.report.output_offsets)[buffer.port] = buffer.offset;
    if (plan.steps.empty()) continue;
    unit.report.buffers.push_back({(is_input ? inputs_ : outputs_).at(buffer.port), buffer.offset, buffer.bytes,
                                   first_layers_[buffer.first_step], first_layers_[buffer.last_step + 1] - 1});
  }
}

} // namespace ingot::translator
