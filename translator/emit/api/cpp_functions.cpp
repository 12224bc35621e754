// The functions of a generated header, from the one that C shares up to the Model class.
#include <algorithm>

#include "emit/api/text.hpp"

namespace ingot::translator {
namespace {

/// Parameters, and the arguments that pass them on.
struct Signature {
  Words parameters{};
  Words arguments{};

  void add(const std::string& type, const std::string& name, const std::string& argument = "") {
    parameters.push_back(type + " " + name);
    arguments.push_back(argument.empty() ? name : argument);
  }
  Signature operator+(const Signature& more) const {
    return {translator::operator+(parameters, more.parameters), translator::operator+(arguments, more.arguments)};
  }
};

class FunctionWriter {
public:
  FunctionWriter(Text& out, const Interface& api) : out_(out), api_(api), own_(api.own) {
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

  void write(const std::string& scope) {
    out_.line("namespace {} {{\ninline namespace INGOT_ABI {{", api_.options.name);
    if (api_.fingerprint) write_weights_class(out_);
    write_struct("Inputs", "Input", api_.inputs);
    write_struct("Outputs", "Output", api_.outputs);
    out_.line("\nnamespace detail {{");
    if (has_state()) write_reset();
    if (!api_.sizes.empty()) write_check();
    write_pointer_run(scope);
    out_.line("\n}} // namespace detail");
    write_free_functions();
    write_model();
    out_.line("\n}} // namespace INGOT_ABI\n}} // namespace {}", api_.options.name);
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
    const auto has_initial = [](const ApiState& state) { return state.input.port->initial.has_value(); };
    out_.line("\ntemplate <class AnyState> void reset(AnyState& state) {{");
    if (std::any_of(api_.states.begin(), api_.states.end(), has_initial)) {
      out_.line("  static constexpr State initial{{}};");
      out_.line("  memcpy(static_cast<void*>(&state), &initial, sizeof state);");
    } else {
      out_.line("  memset(static_cast<void*>(&state), 0, sizeof state);");
      for (const ApiSize& size : api_.kept_sizes()) out_.line("  state.{} = {};", size.name, size.symbol->lower);
    }
    out_.line("}}");
  }

  Signature check_signature() const {
    Signature signature;
    if (!api_.kept_sizes().empty()) signature.add("const AnyState&", own_.state);
    return signature + sizes_;
  }

  void write_check() {
    out_.list(api_.kept_sizes().empty() ? "\ninline ingot::Status check("
                                        : "\ntemplate <class AnyState> ingot::Status check(",
              check_signature().parameters, ") {");
    for (const ApiSize& size : api_.sizes) {
      out_.line("  if (!size::{0}.allows({1}.{0})) return ingot::Status::{2};", size.name,
                size.kept ? own_.state : own_.sizes, size.kept ? "bound_exceeded" : "size_out_of_range");
    }
    out_.line("  return ingot::Status::ok;\n}}");
  }

  /// What each extent of each of the graph's outputs is after run_layers, and how many of them it reports.
  std::pair<std::vector<Words>, int> output_extents() const {
    std::vector<Words> all;
    int reported = 0;
    for (const Value output : api_.model.graph->outputs()) {
      Words& extents = all.emplace_back();
      for (const Dim& dim : output.shape()) {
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

  void write_pointer_run(const std::string& scope) {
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
    out_.list("ingot::Status run(", parameters, ") {");
    if (api_.fingerprint) out_.line("  if ({} == nullptr) return ingot::Status::bad_weights;", own_.weights);

    const auto [extents, reported] = output_extents();
    Words arguments = layer_arguments(scope);
    if (reported > 0) {
      out_.line("  ingot::Index {}[{}] = {{}};", own_.extents, reported);
      arguments.push_back(own_.extents);
    }
    if (has_state() || has_shapes()) {
      out_.list("  INGOT_TRY(" + scope + "::run_layers(", arguments, "));");
      write_results(extents);
    } else {
      out_.list("  return " + scope + "::run_layers(", arguments, ");");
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
    }
    for (const ApiState& state : api_.states) {
      const DType dtype = state.input.stored.dtype;
      if (dtype != DType::f32 && dtype != DType::f64) continue;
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
    if (!api_.sizes.empty()) out_.list("  INGOT_TRY(detail::check(", check_signature().arguments, "));");
    if (!misfits.empty()) out_.list("  if (", misfits, ") return ingot::Status::wrong_size;", " ||");
  }

  void write_free_functions() {
    if (has_state()) out_.line("\ninline void reset(State& state) {{ detail::reset(state); }}");

    out_.line("\n/// For callers who own the memory. `{}` may be an ingot::Executor or an ingot::ThreadPool.\n{}",
              own_.threads, threads_template);
    out_.list("ingot::Status run(", (memory_ + sizes_ + tensors_ + shapes_ + threads_).parameters, ") {");
    write_container_checks();
    Words pointers;
    for (const std::string& name : tensors_.arguments) pointers.push_back(name + ".data()");
    Words memory = memory_.arguments;
    if (api_.fingerprint) memory[1] += ".data";
    out_.list("  return detail::run(",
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
    out_.list("ingot::Status run(", (memory_ + sizes_ + named + shapes_ + threads_).parameters, ") {");
    out_.list(text("  return {}::run(", api_.options.name),
              (memory_ + sizes_).arguments + members + (shapes_ + threads_).arguments, ");");
    out_.line("}}");
  }

  /// Each chosen size as the element count of an input gives it away, if all do.
  std::optional<Words> deduced_sizes() const {
    Words sizes;
    for (const ApiSize& size : api_.chosen_sizes()) {
      const auto tells = [&](const ApiTensor& input) {
        const Dim count = element_count(input.stored.shape);
        return count.terms().size() == 1 && count == Dim(size.symbol) * count.terms()[0].coefficient;
      };
      const auto input = std::find_if(api_.inputs.begin(), api_.inputs.end(), tells);
      if (input == api_.inputs.end()) return std::nullopt;
      const int64_t factor = element_count(input->stored.shape).terms()[0].coefficient;
      sizes.push_back(input->name + ".size()" + (factor == 1 ? "" : text(" / {}", factor)));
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
    out_.list("  ingot::Status run(", (own + threads_).parameters, ") {");
    out_.list(text("    return {}::run(", api_.options.name), arguments + threads_.arguments, ");");
    out_.line("  }}\n");
  }

  void write_model() {
    out_.line("\n/// Owns the workspace{}; the weights are shared. One run at a time may use it.",
              has_state() ? " and the state" : "");
    out_.line("class Model {{\npublic:");
    write_method(sizes_ + tensors_);
    write_method(sizes_ + named_);
    if (const auto sizes = deduced_sizes()) {
      out_.line("  /// Takes the sizes from the inputs' containers.");
      write_method(Signature{{}, {"Sizes{" + join(*sizes) + "}"}} + tensors_);
    }
    if (has_shapes()) {
      out_.line("  /// Those of the last run that succeeded.");
      out_.line("  const Shapes& shapes() const {{ return shapes_; }}\n");
    }
    if (api_.fingerprint)
      out_.line("  /// Load them before the first run.\n  Weights& weights() {{ return weights_; }}\n");
    if (has_state()) {
      out_.line("  State& state() {{ return state_; }}\n  const State& state() const {{ return state_; }}");
      out_.line("  void reset() {{ detail::reset(state_); }}");
      out_.line("  void reset(const State& initial) {{ state_ = initial; }}\n");
    }
    for (const ApiState& state : api_.states) {
      if (state.input.position != api_.model.generator) continue;
      out_.line("  /// Starts the random numbers anew. After a reset the seed is 0.\n  void seed(uint64_t value) {{");
      out_.line("    state_.{0}[0] = value;\n    state_.{0}[1] = 0;\n  }}\n", state.input.name);
    }
    if (has_workspace_tensors(api_))
      out_.line("  Tensors tensors() {{ return {}::tensors(workspace_); }}\n", api_.options.name);
    // With every member initialised, or none, a static Model needs no code at start-up.
    out_.line("private:\n  Workspace workspace_{};", has_state() || has_shapes() || api_.fingerprint ? "{}" : "");
    if (api_.fingerprint) out_.line("  Weights weights_{{}};");
    if (has_state()) out_.line("  State state_{{}};");
    if (has_shapes()) out_.line("  Shapes shapes_{{}};");
    out_.line("}};");
  }

  Text& out_;
  const Interface& api_;
  const OwnNames& own_;
  Signature memory_, sizes_, tensors_, named_, shapes_, threads_;
};

} // namespace

void write_functions(Text& out, const Interface& api, const std::string& scope) {
  FunctionWriter(out, api).write(scope);
}

Words usage_lines(const Interface& api) {
  const std::string& name = api.options.name;
  Words lines{text("#include \"{}.hpp\"", name), "", text("static {}::Model model;", name)};
  Words sizes;
  for (const ApiSize& size : api.chosen_sizes()) sizes.push_back(size.name);
  Words arguments;
  if (!sizes.empty()) arguments.push_back(text("{}::Sizes{{{}}}", name, join(sizes)));
  for (const auto* tensors : {&api.inputs, &api.outputs}) {
    for (const ApiTensor& tensor : *tensors) {
      lines.push_back(text("static {} {}[{}];", public_cpp_type(tensor.stored.dtype), tensor.name,
                           std::max<int64_t>(max_count(tensor.stored.shape), 1)));
      arguments.push_back(tensor.name);
    }
  }
  if (api.fingerprint) {
    lines.push_back(text("// With {}.weights mapped or read into memory:", name));
    lines.emplace_back("ingot::Status loaded = model.weights().load(file, file_bytes);");
  }
  lines.push_back(text("ingot::Status status = model.run({});", join(arguments)));
  return lines;
}

} // namespace ingot::translator
