#include "emit/emit.hpp"

#include "emit/api/parts.hpp"
#include "emit/embedding.hpp"
#include "emit/portable.hpp"
#include "emit/ram_limit.hpp"
#include "ingot/core/config.hpp"

namespace ingot::translator {
namespace {

/// The parts of the public API, before they are put in the namespace whose name depends on them.
struct ApiText {
  ApiText(const Interface& api, const std::string& scope) {
    write_constants(constants, api);
    write_structs(structs, api);
    write_functions(functions, api, scope);
  }

  Code constants, structs, functions;
};

std::string cpp_header(const Interface& api, const Core& core, const ApiText& parts) {
  const std::string& name = api.options.name;
  std::set<std::string> includes = core.includes;
  includes.insert("ingot/api.hpp");
  if (!api.states.empty()) includes.insert("ingot/kernels/dense/flush.hpp");

  Code out;
  out.line("// {0}.hpp, {1}\n//\n{2}#ifndef {3}\n#define {3}\n", name, generated_notice(), summary(api, "//"),
           api.guard("hpp"));
  // Before the other headers, which another release may not have.
  out.line("#include \"ingot/core/config.hpp\"\n");
  out.line("static_assert(INGOT_VERSION == {}, \"{}.hpp is from another release of ingot: generate it again\");\n",
           INGOT_VERSION, name);
  if (api.options.goal != Goal::size) {
    out.line("#if INGOT_CORTEX_M\n#pragma message(\"{}.hpp is slow and large on a microcontroller: translate the model "
             "with \" \\\n"
             "                \"--optimize size\")\n#endif\n",
             name);
  }
  out.line("#include \"ingot/api/hide_kernels.hpp\"\n#include \"ingot/core/suspend_macros.hpp\"\n");
  for (const std::string& header : includes) out.line("#include \"{}\"", header);

  const auto write_in_namespace = [&](const Code& part, const char* attribute) {
    out.line("\nnamespace {0} {{\ninline namespace content_{1}{2} {{\n\n{3}\n}} // namespace content_{1}\n"
             "}} // namespace {0}",
             name, api.digest, attribute, part.text());
  };
  write_in_namespace(parts.constants, " INGOT_UNEXPORTED");
  write_in_namespace(parts.structs, "");
  out.blank();
  out.append(core.text);
  write_in_namespace(parts.functions, "");
  out.line("\n#include \"ingot/core/restore_macros.hpp\"\n\n#endif");
  return out.text();
}

} // namespace

FileToWrite GeneratedFile::at(const std::filesystem::path& path) const {
  FileToWrite file{path, contents};
  for (const Tensor& piece : tail) file.tail.push_back(bytes_of(piece));
  return file;
}

Generated emit(const Model& model, const Options& options) {
  Core core = emit_core(model, options);
  if (options.portable) make_portable(core, options);
  Interface api(model, options, core);
  const ApiText parts(api, core.scope);
  api.digest = digest(core.digest + parts.constants.text() + parts.structs.text() + parts.functions.text());

  std::vector<GeneratedFile> files{{options.name + ".hpp", cpp_header(api, core, parts)}};
  if (options.c_api || options.c_executor) {
    files.push_back({options.name + ".h", c_header(api)});
    files.push_back({options.name + ".cpp", c_source(api)});
  }
  std::move(core.files.begin(), core.files.end(), std::back_inserter(files));
  Generated generated{std::move(files), core.report, c_parameters(api), usage_lines(api), c_usage(api)};
  check_ram_limit(generated, options);
  return generated;
}

} // namespace ingot::translator
