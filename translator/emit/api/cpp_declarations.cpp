// The constants and plain structs of a generated header.
#include <algorithm>

#include "emit/api/parts.hpp"
#include "emit/literals.hpp"
#include "plan/plan.hpp"

namespace ingot::translator {
namespace {

constexpr size_t longest_standard_literal = 65535;

void write_tensor_info(Code& out, const char* kind, const std::vector<ApiTensor>& tensors) {
  if (tensors.empty()) return;
  out.line("\nnamespace {} {{", kind);
  for (const ApiTensor& tensor : tensors) {
    const Port& port = *tensor.port;
    Words fields{string_literal(port.name), shape_literal(tensor.shape()),
                 std::to_string(max_count(tensor.stored.shape))};
    if (port.quantization || port.time_axis) {
      const auto [scale, zero_point] = port.quantization.value_or(PortQuantization{1, 0});
      fields = fields + Words{float_literal(scale), std::to_string(zero_point)};
    }
    if (port.time_axis) fields = fields + Words{std::to_string(*port.time_axis), std::to_string(port.delay)};
    out.list(text("inline constexpr ingot::TensorInfo<{}, {}> {}{{", public_cpp_type(tensor.stored.dtype),
                  port.type.rank(), tensor.name),
             fields, "};");
  }
  out.line("}} // namespace {}", kind);
}

void write_labels(Code& out, const Interface& api) {
  for (const ApiTensor& output : api.outputs) {
    const std::optional<Tensor>& labels = output.port->labels;
    if (!labels || labels->count() == 0) continue;
    const bool is_text = labels->dtype() == DType::string;
    out.line("\nnamespace labels {{");
    out.list(text("inline constexpr {} {}[] = {{", is_text ? "const char*" : "int64_t", output.name),
             label_literals(*labels), "};");
    out.line("}} // namespace labels");
  }
}

void write_size_info(Code& out, const Interface& api) {
  if (api.sizes.empty()) return;
  out.line("\nnamespace size {{");
  for (const ApiSize& size : api.sizes) {
    out.line("inline constexpr ingot::SizeInfo {}{{{}, {}, {}}};", size.name, string_literal(size.symbol->name),
             size.symbol->lower, size.symbol->upper);
  }
  out.line("}} // namespace size");
}

void write_metadata(Code& out, const Interface& api) {
  const auto& metadata = api.model.metadata;
  const bool is_overlong = std::any_of(metadata.begin(), metadata.end(), [](const auto& property) {
    return property.second.size() > longest_standard_literal;
  });
  out.blank();
  if (is_overlong) {
    out.line("#ifdef __GNUC__\n#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored "
             "\"-Woverlength-strings\"\n#endif");
  }
  if (metadata.empty()) return out.line("inline constexpr ingot::Metadata<0> metadata{{}};");
  out.line("inline constexpr ingot::Metadata<{}> metadata{{{{", metadata.size());
  for (const auto& [key, value] : metadata) out.line("    {{{}, {}}},", string_literal(key), string_literal(value));
  out.line("}}}};");
  if (is_overlong) out.line("#ifdef __GNUC__\n#pragma GCC diagnostic pop\n#endif");
}

void write_state(Code& out, const Interface& api) {
  if (api.states.empty()) return;
  out.line("\n/// What one run leaves for the next.\nstruct State {{");
  for (const ApiState& state : api.states) {
    Words elements;
    if (state.initial) {
      const Tensor& initial = *state.initial;
      for (int64_t i = 0; i < initial.count(); ++i) elements.push_back(element_literal(initial, i));
    }
    out.list(text("  {} {}[{}] = {{", public_cpp_type(state.input.stored.dtype), state.input.name,
                  std::max<int64_t>(state.capacity, 1)),
             elements, "};");
  }
  for (const ApiSize& size : api.state_sizes()) {
    out.line("  int64_t {} = {};{}", size.name, initial_size(size),
             size.recorded ? " ///< The size for which the tensors are laid out, or 0 for any." : "");
  }
  out.line("}};");
}

void write_sizes_and_shapes(Code& out, const Interface& api) {
  if (const auto sizes = api.chosen_sizes(); !sizes.empty()) {
    out.line("\n/// The sizes of one run.\nstruct Sizes {{");
    for (const ApiSize& size : sizes) out.line("  int64_t {};", size.name);
    out.line("}};");
  }
  if (const auto outputs = api.varying_outputs(); !outputs.empty()) {
    out.line("\n/// The shapes that a run gave its outputs.\nstruct Shapes {{");
    for (const ApiTensor& output : outputs) out.line("  int64_t {}[{}];", output.name, output.stored.rank());
    out.line("}};");
  }
}

} // namespace

void write_constants(Code& out, const Interface& api) {
  out.line("inline constexpr size_t workspace_bytes = {};", api.report.workspace_bytes);
  out.line("inline constexpr size_t workspace_alignment = {};", workspace_alignment(api.options));
  out.line("inline constexpr size_t weight_bytes = {};", api.report.weight_bytes);

  std::vector<ApiTensor> states;
  for (const ApiState& state : api.states) {
    if (!state.input.port->is_internal) states.push_back(state.input);
  }
  write_size_info(out, api);
  write_tensor_info(out, "input", api.inputs);
  write_tensor_info(out, "output", api.outputs);
  write_tensor_info(out, "state", states);
  write_labels(out, api);
  write_metadata(out, api);
}

void write_structs(Code& out, const Interface& api) {
  out.line("/// Scratch memory. It needs no initialisation, and keeps nothing between runs.\nstruct Workspace {{");
  out.line("  alignas(workspace_alignment) unsigned char bytes[{}];",
           api.report.workspace_bytes > 0 ? "workspace_bytes" : "1");
  out.line("  INGOT_ABI_TAG INGOT_INLINE operator void*() {{ return bytes; }}\n}};");
  write_workspace_tensors(out, api);
  if (api.fingerprint) write_weight_file_types(out, api);
  write_state(out, api);
  write_sizes_and_shapes(out, api);
}

} // namespace ingot::translator
