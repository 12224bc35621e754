#include "emit/emit.hpp"

#include "emit/api/parts.hpp"
#include "emit/dispatch.hpp"
#include "emit/embedding.hpp"
#include "emit/ram_limit.hpp"
#include "ingot/core/config.hpp"

namespace ingot::translator {
namespace {

/// The parts of the public API, before they are put in the namespace whose name depends on them.
struct ApiText {
  ApiText(const Interface& api, const Core& core) {
    write_constants(constants, api);
    write_structs(structs, api);
    write_functions(functions, api, core);
  }

  Code constants, structs, functions;
};

std::string cpp_header(const Interface& api, const Core& core, const ApiText& parts) {
  const std::string& name = api.options.name;
  std::set<std::string> includes = core.includes;
  includes.insert("ingot/api.hpp");
  if (!api.states.empty()) includes.insert("ingot/kernels/dense/flush.hpp");

  Code out;
  out.line("// {0}.hpp, {1}\n//\n{2}#ifndef {3}\n", name, generated_notice(), summary(api, "//"), api.guard("hpp"));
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
  out.append(core.weights);
  if (core.dispatch.empty()) {
    out.line("\n#define {}\n\n{}", api.guard("hpp"), core.layers);
  } else {
    out.line("\n#endif\n\n// The header reads this part again for each wider instruction set.\n"
             "#if !defined({}) || defined(INGOT_BUILD)\n",
             api.guard("hpp"));
    for (const std::string& header : core.includes) {
      if (header.starts_with("ingot/")) out.line("#include \"{}\"", header);
    }
    out.line("\n{0}\n#endif\n\n#ifndef {1}\n#define {1}\n\n{2}", core.layers, api.guard("hpp"), core.dispatch);
  }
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
  add_dispatch(core, options);
  Interface api(model, options, core);
  const ApiText parts(api, core);
  api.digest = digest(core.digest + parts.constants.text() + parts.structs.text() + parts.functions.text());

  std::vector<GeneratedFile> files{{options.name + ".hpp", cpp_header(api, core, parts)}};
  if (options.c_api || options.c_executor) {
    files.push_back({options.name + ".h", c_header(api)});
    files.push_back({options.name + ".cpp", c_source(api)});
  }
  std::move(core.files.begin(), core.files.end(), std::back_inserter(files));
  Generated generated{std::move(files), core.report, c_parameters(api), usage_lines(api), c_usage(api), c_symbols(api)};
  check_ram_limit(generated, options);
  return generated;
}

} // namespace ingot::translator
