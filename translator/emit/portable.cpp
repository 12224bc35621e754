#include "emit/portable.hpp"

#include <set>

#include "emit/api/names.hpp"
#include "emit/api/parts.hpp"

namespace ingot::translator {
namespace {

/// The user's headers reach only the baseline build. In another, their inline functions would get wide instructions
/// under the same names, and the linker might keep those for every processor.
struct CustomWrappers {
  std::string declarations;
  std::string definitions;
};

CustomWrappers custom_wrappers(const Core& core) {
  if (core.wrapped_functions.empty()) return {};
  std::set<std::string> includes;
  CustomWrappers wrappers;
  for (size_t number = 0; number < core.wrapped_functions.size(); ++number) {
    const CustomFunction& function = core.wrapped_functions[number];
    std::vector<std::string> parameters;
    std::vector<std::string> arguments;
    for (const std::string& type : function.parameter_types) {
      arguments.push_back(text("argument_{}", arguments.size()));
      parameters.push_back(text("{} {}", type, arguments.back()));
    }
    const std::string head = text("Status {}({})", custom_wrapper_name(number), join(parameters));
    includes.insert(text("#include \"{}\"\n", function.header));
    wrappers.declarations += text("INGOT_UNEXPORTED {};\n", head);
    wrappers.definitions += text("{} {{\n  return ::{}({});\n}}\n", head, function.name, join(arguments));
  }
  const auto in_scope = [&](const std::string& code) {
    return text("namespace {0} {{\ninline namespace content_{1} {{\n{2}}} // namespace content_{1}\n"
                "}} // namespace {0}\n\n",
                core.scope, core.digest, code);
  };
  return {in_scope(wrappers.declarations),
          text("{}\n{}", join({includes.begin(), includes.end()}, ""), in_scope(wrappers.definitions))};
}

struct BuildWriter {
  std::string name;
  std::string builds;

  GeneratedFile baseline(const std::string& wrappers) const { return file("1_baseline", body("baseline", wrappers)); }

  /// `build` is the end of an INGOT_BUILD_ macro's name, in lower case.
  GeneratedFile wide(const char* suffix, const std::string& build) const {
    return file(suffix, text("#define INGOT_X86_BUILD INGOT_BUILD_{}\n#include \"ingot/simd/x86/begin_build.hpp\"\n\n"
                             "#if INGOT_HAS_X86_BUILDS\n{}#endif\n\n#include \"ingot/simd/x86/end_build.hpp\"\n",
                             uppercase(build), body(build, "")));
  }

private:
  GeneratedFile file(const char* suffix, const std::string& code) const {
    const std::string path = text("{}_{}.cpp", name, suffix);
    return {path, text("// {}, {}\n{}", path, generated_notice(), code)};
  }

  std::string body(const std::string& build, const std::string& wrappers) const {
    return text("#include \"{0}.hpp\"\n\n{3}namespace ingot::generated {{\n"
                "{1}::Layers* const {1}::{2} = {0}_layers::run_layers<Executor>;\n"
                "}}\n",
                name, builds, build, wrappers);
  }
};

constexpr std::string_view dispatcher = R"(
namespace ingot::generated {{
namespace {3} INGOT_UNEXPORTED {{

using {0}_layers::{2};
using Layers = decltype({0}_layers::run_layers<Executor>);
extern Layers* const baseline;
extern Layers* const avx2;
extern Layers* const {1};

inline namespace INGOT_ABI {{

template <class Threads, class... Arguments>
Status run_layers(const Threads& threads, const {0}_layers::Weights& weights, Arguments... arguments) {{
#if INGOT_HAS_X86_BUILDS
  Layers* const best = simd::runs_{1}() ? {1} : simd::runs_avx2() ? avx2 : baseline;
#else
  Layers* const best = baseline;
#endif
  return best(portable::executor_of(threads), weights, arguments...);
}}

}} // namespace INGOT_ABI
}} // namespace {3}
}} // namespace ingot::generated
)";

} // namespace

void make_portable(Core& core, const Options& options) {
  const std::string& name = options.name;
  // For integer convolutions, AVX-512 is worth a build only with its dot products.
  const bool has_dot_products = core.includes.contains("ingot/kernels/integer/conv.hpp");
  const std::string widest = options.precision == Precision::bfloat16 ? "avx512_bf16"
                             : has_dot_products                       ? "avx512_vnni"
                                                                      : "avx512";

  const std::string builds = text("{}_builds_{}", name, core.digest);
  const CustomWrappers wrappers = custom_wrappers(core);

  core.includes.insert({"ingot/portable/dispatch.hpp", "ingot/simd/x86/cpu.hpp"});
  core.text.insert(0, wrappers.declarations);
  core.text += text(dispatcher, name, widest, core.fingerprint ? "Weights" : "stored_weights", builds);
  core.scope = "ingot::generated::" + builds;
  const BuildWriter writer{name, builds};
  core.files.push_back(writer.baseline(wrappers.definitions));
  core.files.push_back(writer.wide("2_avx2", "avx2"));
  core.files.push_back(writer.wide("3_avx512", widest));
}

} // namespace ingot::translator
