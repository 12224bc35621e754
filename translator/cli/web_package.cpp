#include "cli/web_package.hpp"

#include "frontend/onnx/implied_sizes.hpp"
#include "report/json.hpp"
#include "run/installation.hpp"

namespace ingot::translator {
namespace {

using Kind = CParameter::Kind;

/// A type that JavaScript lacks comes as its bits, and a complex number as two reals.
std::string array_of(DType dtype) {
  const int64_t bits = 8 * byte_size(dtype);
  if (dtype == DType::string) return "string";
  if (dtype == DType::c64 || dtype == DType::c128) return text("Float{}Array", bits / 2);
  if (dtype == DType::f32 || dtype == DType::f64) return text("Float{}Array", bits);
  return text("{}{}{}Array", bits == 64 ? "Big" : "", is_integer(dtype) && is_signed(dtype) ? "Int" : "Uint", bits);
}

/// A name as a literal that is safe in a script and in a comment.
std::string script_literal(const std::string& name) {
  return Json(name).dump(-1, ' ', true, Json::error_handler_t::replace);
}

constexpr std::string_view module_text = R"(import {{ hasRelaxedSimd, loadModel }} from "./ingot-runtime.js";
export {{ StatusError }} from "./ingot-runtime.js";

const description = {1};

export function load(source) {{
  source ??= hasRelaxedSimd() ? new URL("./{0}.relaxed.wasm", import.meta.url) : new URL("./{0}.wasm", import.meta.url);
  return loadModel(description, source);
}}
)";

constexpr std::string_view types_text = R"(
/** Dense and row-major. */
export interface Inputs {{
{}}}

export interface Outputs {{
{}}}

export interface Sizes {{
{}}}

/** Owns the memory of one instance, and the state if the model has one. */
export interface Model {{
  /** Gives new arrays. Throws a RangeError for arguments that do not fit, or a StatusError. */
  run(inputs: Inputs, sizes{}: Sizes): Outputs;
  /** Returns the state to what it was before the first run. */
  reset(): void;
  /** Those of the last run. */
  readonly shapes: {{ [name in keyof Outputs]?: number[] }};
}}

export class StatusError extends Error {{
  readonly status: string;
  readonly layer?: string;
}}

/** Without a source, it loads the fastest .wasm file beside this module that the engine can run. */
export function load(source?: URL | BufferSource | WebAssembly.Module): Promise<Model>;
)";

class WebWriter {
public:
  WebWriter(const Translation& translation, std::string name)
      : model_(translation.model), generated_(translation.generated), name_(std::move(name)) {}

  std::string script() const {
    Json description{{"run", symbol("run")}, {"reset", symbol("reset")}, {"failedLayer", symbol("failed_layer")}};
    for (const CParameter& parameter : generated_.parameters) description["parameters"].push_back(describe(parameter));
    return text(module_text, name_, description.dump(2, ' ', true, Json::error_handler_t::replace));
  }

  std::string types() const {
    std::map<Kind, std::string> members;
    for (const CParameter& parameter : generated_.parameters) {
      if (parameter.kind == Kind::size)
        members[Kind::size] += text("  {}: number;\n", script_literal(model_.sizes[parameter.index]->name));
      if (parameter.kind != Kind::input && parameter.kind != Kind::output) continue;
      const std::string array = array_of(port_of(parameter).type.dtype);
      members[parameter.kind] +=
          text("  {}: {}{};\n", script_literal(port_of(parameter).name), array, array == "string" ? "[]" : "");
    }
    return text(types_text, members[Kind::input], members[Kind::output], members[Kind::size],
                members[Kind::size].empty() ? "?" : "");
  }

  std::string manifest(const std::string& mark) const {
    std::vector<std::string> exports{symbol("run")};
    for (const char* const function : {"reset", "failed_layer"}) {
      if (!symbol(function).empty()) exports.push_back(symbol(function));
    }
    constexpr int stack_bytes = 1 << 18;
    const std::string emscripten = text("em++ --no-entry -sSTACK_SIZE={} -sINITIAL_HEAP=0 -sALLOW_MEMORY_GROWTH "
                                        "-sMAXIMUM_MEMORY=4GB -sEXPORTED_FUNCTIONS=_{}",
                                        stack_bytes, join(exports, ",_"));
    const std::string wasi = text("$WASI_SDK_PATH/bin/clang++ -mexec-model=reactor -nostdlib++ -s "
                                  "-Wl,--stack-first,-z,stack-size={},--export={}",
                                  stack_bytes, join(exports, ",--export="));
    const Json files = Json::array({name_ + ".js", name_ + ".d.ts", "ingot-runtime.js", "*.wasm"});
    return json_text({{"name", name_},
                      {"version", "1.0.0"},
                      {"description", text("Runs {}.", mark)},
                      {"type", "module"},
                      {"exports", text("./{}.js", name_)},
                      {"types", text("./{}.d.ts", name_)},
                      {"files", files},
                      {"scripts", {{"build", build_both(emscripten)}, {"build:wasi", build_both(wasi)}}}},
                     2) +
           "\n";
  }

private:
  /// With the digest, so that the module refuses the .wasm file of another translation. Empty if there is none.
  std::string symbol(const std::string& function) const {
    const auto found = generated_.c_symbols.find(text("{}_{}", name_, function));
    return found != generated_.c_symbols.end() ? found->second : "";
  }

  std::string build_both(const std::string& compiler) const {
    std::string line = compiler + " -std=c++17 -O2 -fno-exceptions -msimd128 -Isrc";
    for (const GeneratedFile& file : generated_.files) {
      if (file.name.ends_with(".cpp")) line += " src/" + file.name;
    }
    return text("{0} -o {1}.wasm && {0} -mrelaxed-simd -o {1}.relaxed.wasm", line, name_);
  }

  const Port& port_of(const CParameter& parameter) const {
    return (parameter.kind == Kind::input ? model_.inputs : model_.outputs)[parameter.index];
  }

  Json describe(const CParameter& parameter) const {
    Json json{{"kind", kind_name(parameter.kind)}, {"bytes", parameter.bytes}};
    if (parameter.kind == Kind::size) {
      const Symbol& size = *model_.sizes[parameter.index];
      json.update({{"name", size.name}, {"min", size.lower}, {"max", size.upper}});
    }
    if (parameter.kind == Kind::state) json["sizes"] = Json::array();
    for (const auto& [size, offset] : parameter.size_offsets)
      json["sizes"].push_back({{"name", model_.sizes[size]->name}, {"offset", offset}});
    if (parameter.kind == Kind::input || parameter.kind == Kind::output) json.update(describe_tensor(parameter));
    return json;
  }

  Json describe_tensor(const CParameter& parameter) const {
    const Port& port = port_of(parameter);
    if (port.part != Port::Part::tensor)
      fail("--package web takes only tensors, and {} is a sequence or optional; cut it off with --input or --output",
           quoted_name(port.name));
    const DType dtype = port.type.dtype;
    Json json{{"name", port.name},
              {"array", array_of(dtype)},
              {"parts", dtype == DType::c64 || dtype == DType::c128 ? 2 : 1}};
    if (parameter.kind == Kind::output && generated_.parameters.back().kind == Kind::shapes) {
      for (const CParameter::Member& member : generated_.parameters.back().members) {
        if (member.output == parameter.index) json.update({{"shapeOffset", member.offset}, {"rank", port.type.rank()}});
      }
      if (json.contains("rank")) return json;
    }
    json["shape"] = Json::array();
    for (const Dim& extent : port.type.shape) {
      const std::optional<SizeFormula> formula = SizeFormula::of(extent);
      if (!formula)
        fail("--package web cannot check the extent {} of {}; fix it with --shape", to_string(extent),
             quoted_name(port.name));
      const std::vector<std::pair<std::string, int64_t>> factors(formula->factors.begin(), formula->factors.end());
      json["shape"].push_back(extent.is_constant() ? Json(extent.value())
                                                   : Json{{"constant", formula->constant}, {"factors", factors}});
    }
    return json;
  }

  const Model& model_;
  const Generated& generated_;
  std::string name_;
};

} // namespace

std::vector<GeneratedFile> web_package(const Translation& translation, const std::string& name,
                                       const std::string& mark) {
  const WebWriter writer(translation, name);
  const std::string notice = text("// For {}. Edit only a copy.\n", mark);
  return {{"package.json", writer.manifest(mark)},
          {name + ".js", notice + writer.script()},
          {name + ".d.ts", notice + writer.types()},
          {"ingot-runtime.js", notice + read_file(installation().share / "web" / "runtime.js")}};
}

} // namespace ingot::translator
