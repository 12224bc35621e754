#include "emit/emit.hpp"

#include "emit/api/text.hpp"
#include "emit/portable.hpp"
#include "emit/ram_limit.hpp"
#include "ingot/core/config.hpp"

namespace ingot::translator {
namespace {

std::string cpp_header(const Interface& api, const Core& core) {
  const std::string& name = api.options.name;
  std::set<std::string> includes = core.includes;
  includes.insert("ingot/api.hpp");
  if (!api.states.empty()) includes.insert("ingot/kernels/flush.hpp");

  Text out;
  out.line("// {}.hpp, {}\n//\n{}#pragma once\n", name, generated_notice(), summary(api, "//"));
  // Before the other headers, which another release may not have.
  out.line("#include \"ingot/core/config.hpp\"\n");
  out.line("static_assert(INGOT_VERSION == {}, \"{}.hpp is from another release of ingot: generate it again\");\n",
           INGOT_VERSION, name);
  for (const std::string& header : includes) out.line("#include \"{}\"", header);
  out.blank();
  write_declarations(out, api);
  out.blank();
  out.append(core.text);
  out.blank();
  write_functions(out, api, core.scope);
  return out.str();
}

} // namespace

Generated emit(const Model& model, const Options& options) {
  Core core = emit_core(model, options);
  if (options.portable) make_portable(core, options.name);
  const Interface api(model, options, core.report, core.fingerprint);

  std::vector<GeneratedFile> files{{options.name + ".hpp", cpp_header(api, core)}};
  if (options.c_api || options.c_executor) {
    files.push_back({options.name + ".h", c_header(api)});
    files.push_back({options.name + ".cpp", c_source(api)});
  }
  std::move(core.files.begin(), core.files.end(), std::back_inserter(files));
  Generated generated{std::move(files), core.report, c_parameters(api), usage_lines(api)};
  check_ram_limit(generated, options);
  return generated;
}

} // namespace ingot::translator
