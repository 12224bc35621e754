// The functions of a generated header, from the one that C shares up to the Model class.
#include <algorithm>

#include "emit/api/names.hpp"
#include "emit/api/parts.hpp"

namespace ingot::translator {
namespace {

class FunctionWriter {
public:
  FunctionWriter(Code& out, const Interface& api) : out_(out), api_(api), own_(api.own) {
    memory_.add("void*", own_.workspace);
    if (api.fingerprint) memory_.add("const Weights&", own_.weights);
    if (has_state()) memory_.add("State&", own_.state);
    if (!api.chosen_sizes().empty()) sizes_.add("const Sizes&", own_.sizes);
    if (has_shapes()) shapes_.add("Shapes&", own_.shapes);
    threads_.add("Threads&&", own_.threads + " = {}", own_.threads);

    named_.add("const Inputs&", own_.inputs);
    named_.add("const Outputs&", own_.outputs);
    for (const ApiTensor& input : api.inputs) tensors_.add(reference_type("Input", input), input.name);
    for (const ApiTensor& output : api.outputs) tensors_.add(reference_type("Output", output), output.name);
  }

  void write(const Core& core) {
    if (api_.fingerprint) write_weights_class(out_);
    out_.line("inline namespace INGOT_ABI_NAME {{");
    write_struct("Inputs", "Input", api_.inputs);
    write_struct("Outputs", "Output", api_.outputs);
    out_.line("\nnamespace detail INGOT_UNEXPORTED {{");
    if (has_state()) write_reset();
    if (!api_.sizes.empty()) write_check();
    write_pointer_run(core);
    out_.line("\n}} // namespace detail");
    write_free_functions();
    out_.line("\n}} // namespace INGOT_ABI_NAME");
    write_model();
  }

private:
  static constexpr const char* threads_template = "template <class Threads = ingot::Serial, class = "
                                                  "ingot::ThreadsOf<Threads>>";

  bool has_state() const { return !api_.states.empty(); }
  bool has_shapes() const { return !api_.varying_outputs().empty(); }

  static std::string reference_type(const char* kind, const ApiTensor& tensor) {
    const std::string count = is_fixed(tensor.stored.shape) ? text(", {}", max_count(tensor.stored.shape)) : "";
    return text("ingot::{}<{}{}>", kind, public_cpp_type(tensor.stored.dtype), count);
  }

  void write_struct(const char* name, const char* kind, const std::vector<ApiTensor>& tensors) {
    out_.line("\nstruct {} {{", name);
    for (const ApiTensor& tensor : tensors) out_.line("  {} {};", reference_type(kind, tensor), tensor.name);
    out_.line("}};");
  }

  // The functions in `detail` take C's structs too, which have the same members.

  void write_reset() {
    const auto has_initial = [](const ApiState& state) { return state.initial.has_value(); };
    out_.line("\ntemplate <class AnyState> void reset(AnyState& state) {{");
    if (std::any_of(api_.states.begin(), api_.states.end(), has_initial)) {
      out_.line("  static constexpr State initial{{}};");
      out_.line("  memcpy(static_cast<void*>(&state), &initial, sizeof state);");
    } else {
      out_.line("  memset(static_cast<void*>(&state), 0, sizeof state);");
      for (const ApiSize& size : api_.state_sizes()) out_.line("  state.{} = {};", size.name, initial_size(size));
    }
    out_.line("}}");
  }

  Signature check_signature() const {
    Signature signature;
    if (!api_.state_sizes().empty()) signature.add("const AnyState&", own_.state);
    return signature + sizes_;
  }

  void write_check() {
    out_.list(api_.state_sizes().empty() ? "\ninline ingot::Status check("
                                         : "\ntemplate <class AnyState> ingot::Status check(",
              check_signature().parameters, ") {");
    for (const ApiSize& size : api_.sizes) {
      out_.line("  if (!size::{0}.allows({1}.{0})) return ingot::Status::{2};", size.name,
                size.kept ? own_.state : own_.sizes, size.kept ? "bound_exceeded" : "size_out_of_range");
    }
    for (const ApiSize& size : api_.sizes) {
      if (!size.recorded) continue;
      out_.line("  if ({0}.{2} != 0 && {0}.{2} != {1}.{2}) return ingot::Status::state_mismatch;", own_.state,
                own_.sizes, size.name);
    }
    out_.line("  return ingot::Status::ok;\n}}");
  }

  /// What each extent of each of the graph's outputs is after run_layers, and how many of them it reports.
  std::pair<std::vector<Words>, int> output_extents() const {
    std::vector<Words> all;
    int reported = 0;
    for (const Value output : api_.model.graph->outputs()) {
      const Shape& shape = api_.model.outputs[all.size()].live_shape(output);
      Words& extents = all.emplace_back();
      for (const Dim& dim : shape) {
        extents.push_back(dim.is_constant() ? to_string(dim) : text("{}[{}]", own_.extents, reported++));
      }
    }
    return {all, reported};
  }

  Words layer_arguments(const std::string& scope) const {
    const std::string weights = api_.fingerprint ? text("*static_cast<const {}::Weights*>({})", scope, own_.weights)
                                                 : scope + "::stored_weights()";
    Words arguments{own_.threads, weights, own_.workspace};
    for (const ApiSize& size : api_.sizes) {
      arguments.push_back(text("ingot::Index({}.{})", size.kept ? own_.state : own_.sizes, size.name));
    }
    for (const ApiTensor& input : api_.inputs) arguments.push_back(input.name);
    Words outputs(api_.model.outputs.size());
    for (const ApiTensor& output : api_.outputs) outputs[output.position] = output.name;
    for (const ApiState& state : api_.states) {
      const DType dtype = state.input.stored.dtype;
      std::string& member = outputs[state.output] = own_.state + "." + state.input.name;
      if (c_type(dtype) != public_cpp_type(dtype)) {
        member = text("ingot::detail::elements_as<{}>({})", public_cpp_type(dtype), member);
      }
    }
    return arguments + outputs;
  }

  std::string footprint(const ApiTensor& tensor, const std::map<size_t, int64_t>& rooms) const {
    const auto room = rooms.find(tensor.position);
    return text("ingot::detail::footprint({}, {}{})", tensor.name, needed_count(tensor.stored.shape),
                room == rooms.end() ? "" : text(", {}, {}", own_.workspace, room->second));
  }

  void write_overlap_check() {
    Words written;
    if (const int64_t bytes = api_.report.workspace_bytes; bytes > 0)
      written.push_back(text("{{{}, {}}}", own_.workspace, bytes));
    if (has_state()) written.push_back(text("{{&{0}, sizeof {0}}}", own_.state));
    for (const ApiTensor& output : api_.outputs) written.push_back(footprint(output, api_.report.output_offsets));
    Words read;
    for (const ApiTensor& input : api_.inputs) read.push_back(footprint(input, api_.report.input_offsets));
    out_.list("  ingot::detail::Footprint footprints_[] = {", written + read, "};");
    out_.line("  if (ingot::detail::overlap<{}>(footprints_)) return ingot::Status::overlap;", written.size());
  }

  void write_pointer_run(const Core& core) {
    Words parameters{"const Threads& " + own_.threads, "void* " + own_.workspace};
    if (api_.fingerprint) parameters.push_back("const void* " + own_.weights);
    if (has_state()) parameters.push_back("AnyState& " + own_.state);
    parameters = parameters + sizes_.parameters;
    for (const ApiTensor& input : api_.inputs) {
      parameters.push_back(text("const {}* {}", public_cpp_type(input.stored.dtype), input.name));
    }
    for (const ApiTensor& output : api_.outputs) {
      parameters.push_back(text("{}* {}", public_cpp_type(output.stored.dtype), output.name));
    }
    if (has_shapes()) parameters.push_back("AnyShapes& " + own_.shapes);
    out_.line("\ntemplate <class Threads{}{}>", has_state() ? ", class AnyState" : "",
              has_shapes() ? ", class AnyShapes" : "");
    out_.list("INGOT_ABI_TAG ingot::Status run_on_pointers(", parameters, ") {");
    if (api_.fingerprint) out_.line("  if ({} == nullptr) return ingot::Status::bad_weights;", own_.weights);
    write_overlap_check();

    const auto [extents, reported] = output_extents();
    const std::string layers = text("{}::{}(", core.scope, core.entry);
    Words arguments = layer_arguments(core.scope);
    if (reported > 0) {
      out_.line("  ingot::Index {}[{}] = {{}};", own_.extents, reported);
      arguments.push_back(own_.extents);
    }
    if (has_state() || has_shapes()) {
      out_.list("  INGOT_TRY(" + layers, arguments, "));");
      write_results(extents);
    } else {
      out_.list("  return " + layers, arguments, ");");
    }
    out_.line("}}");
  }

  void write_results(const std::vector<Words>& extents) {
    for (const ApiTensor& output : api_.varying_outputs()) {
      for (int64_t axis = 0; axis < output.stored.rank(); ++axis) {
        out_.line("  {}.{}[{}] = {};", own_.shapes, output.name, axis, extents[output.position][axis]);
      }
    }
    for (const ApiSize& size : api_.sizes) {
      if (size.kept) out_.line("  {}.{} = {};", own_.state, size.name, extents[size.kept->output][size.kept->axis]);
      if (size.recorded) out_.line("  {0}.{2} = {1}.{2};", own_.state, own_.sizes, size.name);
    }
    for (const ApiState& state : api_.states) {
      const DType dtype = state.input.stored.dtype;
      const Port& port = *state.input.port;
      if ((dtype != DType::f32 && dtype != DType::f64) || port.is_cache || port.is_history) continue;
      const bool varies = !is_fixed(api_.model.graph->outputs()[state.output].shape());
      out_.line("  ingot::flush_tiny({}.{}, {});", own_.state, state.input.name,
                varies ? join(extents[state.output], " * ") : std::to_string(state.capacity));
    }
    out_.line("  return ingot::Status::ok;");
  }

  /// The elements that the caller must provide: where an extent depends on data, for its bound.
  std::string needed_count(const Shape& shape) const {
    Shape known = shape;
    for (Dim& dim : known) {
      if (!api_.expression(dim)) dim = dim.upper();
    }
    const Dim count = element_count(known);
    const int64_t most = max_count(shape);
    if (known != shape && count.upper() > most) return std::to_string(most);
    return api_.expression(count).value_or("");
  }

  void write_container_checks() {
    Words misfits;
    const auto add = [&](const ApiTensor& tensor, const char* test) {
      misfits.push_back(is_fixed(tensor.stored.shape)
                            ? text("!{}.holds()", tensor.name)
                            : text("!{}.{}({})", tensor.name, test, needed_count(tensor.stored.shape)));
    };
    for (const ApiTensor& input : api_.inputs) add(input, "holds");
    for (const ApiTensor& output : api_.outputs) add(output, "has_room_for");
    if (!api_.sizes.empty()) out_.line("  INGOT_TRY({});", size_check(api_, "detail", check_signature().arguments));
    if (!misfits.empty()) out_.list("  if (", misfits, ") return ingot::Status::wrong_size;", {.separator = " ||"});
  }

  void write_free_functions() {
    if (has_state()) out_.line("\ninline void reset(State& state) {{ detail::reset(state); }}");

    if (names_failed_layers(api_.options)) {
      out_.line(
          "\n/// After a run in this workspace returned `status`: the layer that it came from, or null for none.");
      out_.list("INGOT_UNEXPORTED inline const char* failed_layer(",
                {"[[maybe_unused]] const void* workspace", "[[maybe_unused]] ingot::Status status"}, ") {");
      out_.line("  return {};\n}}", api_.report.notes_failures ? "ingot::noted_layer(workspace, status)" : "nullptr");
    }
    out_.line("\n/// For callers who own the memory. `{}` may be an ingot::Executor or an ingot::ThreadPool.\n{}",
              own_.threads, threads_template);
    out_.list("INGOT_ABI_TAG ingot::Status run(", (memory_ + sizes_ + tensors_ + shapes_ + threads_).parameters, ") {");
    write_container_checks();
    Words pointers;
    for (const std::string& name : tensors_.arguments) pointers.push_back(name + ".data()");
    Words memory = memory_.arguments;
    if (api_.fingerprint) memory[1] += ".data";
    out_.list("  return detail::run_on_pointers(",
              Words{text("ingot::detail::threads_of({})", own_.threads)} + memory + sizes_.arguments + pointers +
                  shapes_.arguments,
              ");");
    out_.line("}}");

    Words members;
    for (const ApiTensor& input : api_.inputs) members.push_back(own_.inputs + "." + input.name);
    for (const ApiTensor& output : api_.outputs) members.push_back(own_.outputs + "." + output.name);
    Signature named = named_;
    if (api_.inputs.empty()) named.parameters.front() = "const Inputs&";
    if (api_.outputs.empty()) named.parameters.back() = "const Outputs&";
    out_.line("\n{}", threads_template);
    out_.list("INGOT_ABI_TAG ingot::Status run(", (memory_ + sizes_ + named + shapes_ + threads_).parameters, ") {");
    out_.list(text("  return {}::run(", api_.qualified_name()),
              (memory_ + sizes_).arguments + members + (shapes_ + threads_).arguments, ");");
    out_.line("}}");
  }

  /// Each chosen size as the element count of an input gives it away, if all do.
  std::optional<Words> deduced_sizes() const {
    std::map<std::string, std::string> told; // By the size as it is printed.
    for (const ApiTensor& input : api_.inputs) {
      const Dim count = element_count(input.stored.shape);
      if (count.is_constant() || count.terms().size() != 1) continue;
      const int64_t factor = count.terms()[0].coefficient;
      told.emplace(to_string(floor_div(count, factor)),
                   input.name + ".size()" + (factor == 1 ? "" : text(" / {}", factor)));
    }
    Words sizes;
    for (const ApiSize& size : api_.chosen_sizes()) {
      const auto expression = told.find(to_string(Dim(size.symbol)));
      if (expression == told.end()) return std::nullopt;
      sizes.push_back(expression->second);
    }
    return sizes.empty() ? std::nullopt : std::optional(sizes);
  }

  void write_method(const Signature& own) {
    Words arguments{"workspace_"};
    if (api_.fingerprint) arguments.emplace_back("weights_");
    if (has_state()) arguments.emplace_back("state_");
    arguments = arguments + own.arguments;
    if (has_shapes()) arguments.emplace_back("shapes_");
    out_.line("  {}", threads_template);
    out_.list("  INGOT_ABI_TAG ingot::Status run(", (own + threads_).parameters, ") {");
    out_.list(text("    return {}::run(", api_.qualified_name()), arguments + threads_.arguments, ");");
    out_.line("  }}\n");
  }

  /// Its layout is the same under all flags, so source files that differ in them may share one.
  void write_model() {
    out_.line("\n/// Owns the workspace{}; the weights are shared. One run at a time may use it.",
              has_state() ? " and the state" : "");
    out_.line("class Model {{\npublic:\n  INGOT_ABI_TAG Model() = default;\n");
    write_method(sizes_ + tensors_);
    write_method(sizes_ + named_);
    if (const auto sizes = deduced_sizes()) {
      out_.line("  /// Takes the sizes from the inputs' containers.");
      write_method(Signature{{}, {"Sizes{" + join(*sizes) + "}"}} + tensors_);
    }
    if (has_shapes()) {
      out_.line("  /// Those of the last run that succeeded.");
      out_.line("  INGOT_ABI_TAG const Shapes& shapes() const {{ return shapes_; }}\n");
    }
    if (names_failed_layers(api_.options)) {
      out_.line("  /// After the last run returned `status`: the layer that it came from, or null for none.");
      out_.line("  INGOT_ABI_TAG const char* failed_layer(ingot::Status status) const {{");
      out_.line("    return {}::failed_layer(workspace_.bytes, status);\n  }}\n", api_.qualified_name());
    }
    if (api_.fingerprint)
      out_.line("  /// Load them before the first run.\n  INGOT_ABI_TAG Weights& weights() {{ return weights_; }}\n");
    if (has_state()) {
      out_.line("  INGOT_ABI_TAG State& state() {{ return state_; }}");
      out_.line("  INGOT_ABI_TAG const State& state() const {{ return state_; }}");
      out_.line("  INGOT_ABI_TAG void reset() {{ detail::reset(state_); }}");
      out_.line("  INGOT_ABI_TAG void reset(const State& initial) {{ state_ = initial; }}\n");
    }
    for (const ApiState& state : api_.states) {
      if (state.input.position != api_.model.generator) continue;
      out_.line("  /// Starts the random numbers anew. After a reset the seed is 0.");
      out_.line("  INGOT_ABI_TAG void seed(uint64_t value) {{");
      out_.line("    state_.{0}[0] = value;\n    state_.{0}[1] = 0;\n  }}\n", state.input.name);
    }
    if (has_workspace_tensors(api_))
      out_.line("  INGOT_ABI_TAG Tensors tensors() {{ return {}::tensors(workspace_); }}\n", api_.qualified_name());
    // With every member initialised, or none, a static Model needs no code at start-up.
    out_.line("private:\n  Workspace workspace_{};", has_state() || has_shapes() || api_.fingerprint ? "{}" : "");
    if (api_.fingerprint) out_.line("  Weights weights_{{}};");
    if (has_state()) out_.line("  State state_{{}};");
    if (has_shapes()) out_.line("  Shapes shapes_{{}};");
    out_.line("}};");
  }

  Code& out_;
  const Interface& api_;
  const OwnNames& own_;
  Signature memory_, sizes_, tensors_, named_, shapes_, threads_;
};

} // namespace

void write_functions(Code& out, const Interface& api, const Core& core) { FunctionWriter(out, api).write(core); }

Words usage_lines(const Interface& api) {
  const std::string& name = api.options.name;
  Names globals;
  globals.add_unique(name);
  const std::string model = globals.add_unique("model");
  const std::string status = globals.add_unique("status");
  Words lines{text("#include \"{}.hpp\"", name), "", text("static {}::Model {};", name, model)};
  Words sizes;
  for (const ApiSize& size : api.chosen_sizes()) sizes.push_back(size.name);
  Words arguments;
  if (!sizes.empty()) arguments.push_back(text("{}::Sizes{{{}}}", name, join(sizes)));
  for (const auto* tensors : {&api.inputs, &api.outputs}) {
    for (const ApiTensor& tensor : *tensors) {
      arguments.push_back(globals.add_unique(is_library_name(tensor.name) ? tensor.name + "_tensor" : tensor.name));
      lines.push_back(text("static {} {}[{}];", public_cpp_type(tensor.stored.dtype), arguments.back(),
                           std::max<int64_t>(max_count(tensor.stored.shape), 1)));
    }
  }
  if (api.fingerprint) {
    lines.push_back(text("// With {}.weights mapped or read into memory:", name));
    lines.push_back(text("ingot::Status loaded = {}.weights().load(file, file_bytes);", model));
  }
  lines.push_back(text("ingot::Status {} = {}.run({});", status, model, join(arguments)));
  return lines;
}

} // namespace ingot::translator
