#include "emit/portable.hpp"

#include "emit/api/names.hpp"
#include "emit/api/text.hpp"

namespace ingot::translator {
namespace {

std::string definition(const std::string& name, const std::string& builds, const std::string& build) {
  return text("namespace ingot::generated {{\n"
              "{1}::Layers* const {1}::{2} = {0}_layers::run_layers<Executor>;\n"
              "}}\n",
              name, builds, build);
}

GeneratedFile source_file(const std::string& name, const std::string& builds, int number, const std::string& build) {
  const std::string file = text("{}_{}_{}.cpp", name, number, build.substr(0, build.find('_')));
  const std::string opening = text("// {}, {}\n", file, generated_notice());
  const std::string body = text("#include \"{}.hpp\"\n\n{}", name, definition(name, builds, build));
  if (build == "baseline") return {file, opening + body};
  return {file, text("{}#define INGOT_X86_BUILD INGOT_BUILD_{}\n#include \"ingot/simd/x86/begin_build.hpp\"\n\n"
                     "#if INGOT_HAS_X86_BUILDS\n{}#endif\n\n#include \"ingot/simd/x86/end_build.hpp\"\n",
                     opening, uppercase(build), body)};
}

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

void make_portable(Core& core, const std::string& name) {
  // For integer convolutions, AVX-512 is worth a build only with its dot products.
  const bool has_dot_products = core.includes.contains("ingot/kernels/integer/conv.hpp");
  const std::string widest = has_dot_products ? "avx512_vnni" : "avx512";

  const std::string builds = text("{}_builds_{}", name, core.digest);

  core.includes.insert({"ingot/portable/dispatch.hpp", "ingot/simd/x86/cpu.hpp"});
  core.text += text(dispatcher, name, widest, core.fingerprint ? "Weights" : "stored_weights", builds);
  core.scope = "ingot::generated::" + builds;
  core.files.push_back(source_file(name, builds, 1, "baseline"));
  core.files.push_back(source_file(name, builds, 2, "avx2"));
  core.files.push_back(source_file(name, builds, 3, widest));
}

} // namespace ingot::translator
