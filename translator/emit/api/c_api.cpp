// NAME.h, which is C99, and NAME.cpp, which implements it over the C++ header.
#include <algorithm>
#include <functional>

#include "emit/api/names.hpp"
#include "emit/api/parts.hpp"
#include "emit/literals.hpp"
#include "plan/plan.hpp"

namespace ingot::translator {
namespace {

/// In the order of their numbers.
constexpr const char* status_names[] = {"OK",
                                        "WRONG_SIZE",
                                        "SIZE_OUT_OF_RANGE",
                                        "BOUND_EXCEEDED",
                                        "SHAPE_MISMATCH",
                                        "INDEX_OUT_OF_RANGE",
                                        "DIVISION_BY_ZERO",
                                        "INVALID_VALUE",
                                        "BAD_WEIGHTS",
                                        "OVERLAP",
                                        "STATE_MISMATCH"};
static_assert(std::size(status_names) == size_t(Status::state_mismatch) + 1);

std::vector<ApiTensor> all_tensors(const Interface& api) {
  std::vector<ApiTensor> tensors = api.inputs;
  tensors.insert(tensors.end(), api.outputs.begin(), api.outputs.end());
  for (const ApiState& state : api.states) tensors.push_back(state.input);
  return tensors;
}

bool uses(const Interface& api, DType dtype) {
  const std::vector<ApiTensor> tensors = all_tensors(api);
  return std::any_of(tensors.begin(), tensors.end(), [&](const ApiTensor& each) { return each.stored.dtype == dtype; });
}

/// Types that the headers of several models may all declare.
void write_shared_types(Code& out, const Interface& api) {
  const auto declare = [&](const std::string& name, const std::string& members) {
    out.line("\n#ifndef {0}_DEFINED\n#define {0}_DEFINED\ntypedef struct {1} {{\n{2}\n}} {1};\n#endif", uppercase(name),
             name, members);
  };
  if (uses(api, DType::string)) {
    declare(c_type(DType::string), text("  char text[{}]; /* Ends with a zero. */", byte_size(DType::string)));
  }
  if (uses(api, DType::c64)) declare(c_type(DType::c64), "  float real, imag;");
  if (uses(api, DType::c128)) declare(c_type(DType::c128), "  double real, imag;");
  if (api.options.c_executor) {
    declare("ingot_executor",
            "  /* Calls task(argument, i) once for each i in [0, count), on any threads, and waits for all. */\n"
            "  void (*run)(void* context, int count, void (*task)(void* argument, int index), void* argument);\n"
            "  void* context;");
  }
}

void write_macros(Code& out, const Interface& api) {
  Names macros;
  const auto define = [&](const std::string& name, const std::string& value) {
    out.line("#define {} {}", macros.add_unique(uppercase(api.options.name + "_" + name)), value);
  };
  define("workspace_bytes", std::to_string(api.report.workspace_bytes));
  define("workspace_align", std::to_string(workspace_alignment(api.options)));
  define("weight_bytes", std::to_string(api.report.weight_bytes));
  for (const ApiSize& size : api.sizes) {
    out.blank();
    define(size.name + "_min", std::to_string(size.symbol->lower));
    define(size.name + "_max", std::to_string(size.symbol->upper));
  }
  for (const ApiTensor& tensor : all_tensors(api)) {
    const Port& port = *tensor.port;
    if (port.is_internal) continue;
    out.line("{}", is_fixed(port.type.shape) ? "" : "\n/* At the largest sizes. */");
    define(tensor.name + "_count", std::to_string(max_count(tensor.stored.shape)));
    define(tensor.name + "_rank", std::to_string(port.type.rank()));
    define(tensor.name + "_shape", shape_literal(tensor.shape()));
    if (port.labels) define(tensor.name + "_labels", "{" + join(label_literals(*port.labels)) + "}");
    if (port.quantization) {
      define(tensor.name + "_scale", float_literal(port.quantization->scale));
      define(tensor.name + "_zero_point", text("({})", port.quantization->zero_point));
    }
    if (port.time_axis) define(tensor.name + "_time_axis", std::to_string(*port.time_axis));
  }
  if (api.model.streaming) {
    out.blank();
    for (const ApiTensor& output : api.outputs) define(output.name + "_delay", std::to_string(output.port->delay));
  }
  if (!api.model.metadata.empty()) out.blank();
  for (const auto& [key, value] : api.model.metadata) define(identifier_part("metadata_" + key), string_literal(value));
}

std::string input_declaration(const ApiTensor& input) {
  return text("const {}* {}", c_type(input.stored.dtype), input.name);
}
std::string output_declaration(const ApiTensor& output) {
  return text("{}* {}", c_type(output.stored.dtype), output.name);
}

template <class T, class Spell> Words each_of(const std::vector<T>& items, Spell spell) {
  Words words;
  for (const T& item : items) words.push_back(spell(item));
  return words;
}

void write_c_structs(Code& out, const Interface& api) {
  const auto declare = [&](const char* kind, const char* comment, const Words& members) {
    if (members.empty()) return;
    out.line("\n{2}typedef struct {0}_{1} {{\n  {3};\n}} {0}_{1};", api.options.name, kind, comment,
             join(members, ";\n  "));
  };
  declare("inputs", "", each_of(api.inputs, input_declaration));
  declare("outputs", "", each_of(api.outputs, output_declaration));
  declare("state", "/* What one run leaves for the next. Reset it before the first; read, set and copy it freely. */\n",
          each_of(api.states, [](const ApiState& state) {
            return text("{} {}[{}]", c_type(state.input.stored.dtype), state.input.name,
                        std::max<int64_t>(state.capacity, 1));
          }) + each_of(api.state_sizes(), [](const ApiSize& size) { return "int64_t " + size.name; }));
  declare("shapes", "/* The shapes that a run gave its outputs. Pass NULL to do without. */\n",
          each_of(api.varying_outputs(),
                  [](const ApiTensor& output) { return text("int64_t {}[{}]", output.name, output.stored.rank()); }));
}

CFunction run_function(const Interface& api, const std::string& suffix, Signature signature, const Signature& tensors) {
  const std::string& name = api.options.name;
  signature.add("void*", api.own.workspace);
  if (api.fingerprint) signature.add(text("const {}_weights*", name), api.own.weights);
  if (!api.states.empty()) signature.add(name + "_state*", api.own.state);
  for (const ApiSize& size : api.chosen_sizes()) signature.add("int64_t", size.name);
  signature = signature + tensors;
  if (!api.varying_outputs().empty()) signature.add(name + "_shapes*", api.own.shapes);
  return {"int", name + "_run" + suffix, signature};
}

Signature pointers(const Interface& api) {
  return {each_of(api.inputs, input_declaration) + each_of(api.outputs, output_declaration),
          each_of(api.inputs, std::mem_fn(&ApiTensor::name)) + each_of(api.outputs, std::mem_fn(&ApiTensor::name))};
}

CFunction plain_run(const Interface& api) { return run_function(api, "", {}, pointers(api)); }

CFunction executor_run(const Interface& api) {
  Signature executor;
  executor.add("const ingot_executor*", api.own.threads);
  return run_function(api, "_on", executor, pointers(api));
}

CFunction named_run(const Interface& api) {
  Signature structs;
  if (!api.inputs.empty()) structs.add(text("const {}_inputs*", api.options.name), api.own.inputs);
  if (!api.outputs.empty()) structs.add(text("const {}_outputs*", api.options.name), api.own.outputs);
  return run_function(api, "_named", {}, structs);
}

std::vector<CFunction> run_functions(const Interface& api) {
  std::vector<CFunction> functions{plain_run(api), named_run(api)};
  if (api.options.c_executor) functions.push_back(executor_run(api));
  return functions;
}

CFunction workspace_size(const Interface& api) { return {"size_t", api.options.name + "_workspace_bytes", {}}; }

CFunction reset(const Interface& api) {
  return {"void", api.options.name + "_reset", {{api.options.name + "_state* state"}, {"state"}}};
}

CFunction failed_layer(const Interface& api) {
  return {"const char*",
          api.options.name + "_failed_layer",
          {{"const void* workspace", "int status"}, {"workspace", "status"}}};
}

std::vector<CFunction> all_functions(const Interface& api) {
  std::vector<CFunction> functions = run_functions(api);
  functions.push_back(workspace_size(api));
  if (!api.states.empty()) functions.push_back(reset(api));
  if (names_failed_layers(api.options)) functions.push_back(failed_layer(api));
  if (api.fingerprint) functions.push_back(c_weight_loader(api));
  std::ranges::move(c_tensor_accessors(api), std::back_inserter(functions));
  return functions;
}

std::string symbol_of(const CFunction& function, const Interface& api) { return function.name + "_" + api.digest; }

void define_plain_names(Code& out, const Interface& api) {
  out.line("\n// The same under their plain names, for callers that have no header.\nextern \"C\" {{");
  for (const CFunction& function : all_functions(api)) {
    out.line("\n#undef {}", function.name);
    function.write(out, ";");
    function.write(out, " {");
    out.list(text("  return {}(", symbol_of(function, api)), function.signature.arguments, ");");
    out.line("}}");
  }
  out.line("\n}} // extern \"C\"");
}

std::string cpp_pointer(const ApiTensor& tensor) {
  const std::string type = public_cpp_type(tensor.stored.dtype);
  return type == c_type(tensor.stored.dtype) ? tensor.name
                                             : text("ingot::detail::elements_as<{}>({})", type, tensor.name);
}

Words size_names(const Interface& api) {
  return each_of(api.chosen_sizes(), [](const ApiSize& size) { return size.name; });
}

void define_run(Code& out, const Interface& api, const CFunction& function, const std::string& threads) {
  const std::string& name = api.options.name;
  const OwnNames& own = api.own;
  out.blank();
  function.write(out, " {");

  Words arguments{threads, own.workspace};
  Words checked;
  if (api.fingerprint) arguments.push_back(own.weights + "->data");
  if (!api.states.empty()) arguments.push_back("*" + own.state);
  if (!api.state_sizes().empty()) checked.push_back("*" + own.state);
  if (!api.chosen_sizes().empty()) {
    out.list(text("  const {}::Sizes {}{{", name, own.sizes), size_names(api), "};");
    arguments.push_back(own.sizes);
    checked.push_back(own.sizes);
  }
  if (!checked.empty()) {
    out.line("  if (const int status_ = int({})) return status_;", size_check(api, name + "::detail", checked));
  }
  arguments = arguments + each_of(api.inputs, cpp_pointer) + each_of(api.outputs, cpp_pointer);
  if (!api.varying_outputs().empty()) {
    out.line("  {}_shapes unwanted_;", name);
    arguments.push_back(text("{0} != nullptr ? *{0} : unwanted_", own.shapes));
  }
  out.list(text("  return int({}::detail::run_on_pointers(", name), arguments, "));");
  out.line("}}");
}

void define_named_run(Code& out, const Interface& api) {
  const OwnNames& own = api.own;
  Words arguments{own.workspace};
  if (api.fingerprint) arguments.push_back(own.weights);
  if (!api.states.empty()) arguments.push_back(own.state);
  arguments = arguments + size_names(api) +
              each_of(api.inputs, [&](const ApiTensor& input) { return own.inputs + "->" + input.name; }) +
              each_of(api.outputs, [&](const ApiTensor& output) { return own.outputs + "->" + output.name; });
  if (!api.varying_outputs().empty()) arguments.push_back(own.shapes);

  out.blank();
  named_run(api).write(out, " {");
  out.list(text("  return {}_run(", api.options.name), arguments, ");");
  out.line("}}");
}

} // namespace

std::map<std::string, std::string> c_symbols(const Interface& api) {
  std::map<std::string, std::string> symbols;
  for (const CFunction& function : all_functions(api)) symbols[function.name] = symbol_of(function, api);
  return symbols;
}

std::string c_header(const Interface& api) {
  const std::string& name = api.options.name;
  Code out;
  out.line("/* {}.h, {}\n *\n{} */", name, generated_notice(), summary(api, " *"));
  out.line("#ifndef {0}\n#define {0}\n", api.guard("h"));
  if (uses(api, DType::boolean)) out.line("#include <stdbool.h>");
  out.line("#include <stddef.h>\n#include <stdint.h>\n");
  write_macros(out, api);
  out.line("\n/* What a run returns. */");
  for (size_t code = 0; code < std::size(status_names); ++code) {
    out.line("#define INGOT_{} {}", status_names[code], code);
  }

  out.line("\n/* Calls reach this translation of the model, or fail to link. */");
  for (const CFunction& function : all_functions(api))
    out.line("#define {} {}", function.name, symbol_of(function, api));

  out.line("\n#ifdef __cplusplus\nextern \"C\" {{\n#endif");
  write_shared_types(out, api);
  write_c_structs(out, api);
  if (api.fingerprint) declare_c_weights(out, api);
  out.blank();
  workspace_size(api).write(out, ";");
  if (!api.states.empty()) reset(api).write(out, ";");
  declare_c_workspace_tensors(out, api);
  out.line("\n/* The workspace must be aligned to {}_WORKSPACE_ALIGN. It needs no initialisation. */", uppercase(name));
  for (const CFunction& function : run_functions(api)) function.write(out, ";");
  if (names_failed_layers(api.options)) {
    out.line("\n/* After a run in this workspace returned `status`: the layer that it came from, or NULL for none. */");
    failed_layer(api).write(out, ";");
  }
  out.line("\n#ifdef __cplusplus\n}}\n#endif\n\n#endif");
  return out.text();
}

std::string c_source(const Interface& api) {
  const std::string& name = api.options.name;
  Code out;
  out.line("// {0}.cpp, {1}\n#include \"{0}.hpp\"\n\n#include \"{0}.h\"\n", name, generated_notice());
  out.line("#if !defined({}) || !defined({})", api.guard("hpp"), api.guard("h"));
  out.line(
      "#error \"ingot: {0}.cpp, {0}.h and {0}.hpp are from different translations; generate them again\"\n#endif\n",
      name);
  workspace_size(api).write(out, text(" {{ return {}::workspace_bytes; }}", name));
  if (names_failed_layers(api.options))
    failed_layer(api).write(out,
                            text(" {{\n  return {}::failed_layer(workspace, ingot::StatusCode(status));\n}}", name));
  define_c_workspace_tensors(out, api);
  if (!api.states.empty()) {
    out.line("\nstatic_assert(sizeof({0}_state) == sizeof({0}::State));", name);
    reset(api).write(out, text(" {{ {}::detail::reset(*state); }}", name));
  }
  if (api.fingerprint) define_c_weights(out, api);
  define_run(out, api, plain_run(api), "ingot::Serial{}");
  define_named_run(out, api);
  if (api.options.c_executor) {
    define_run(out, api, executor_run(api), text("ingot::Executor{{{0}->run, {0}->context}}", api.own.threads));
  }
  define_plain_names(out, api);
  return out.text();
}

} // namespace ingot::translator
