#include "emit/dispatch.hpp"

#include "emit/api/names.hpp"
#include "emit/api/parts.hpp"

namespace ingot::translator {
namespace {

/// The ends of INGOT_BUILD_ macros' names in lower case, the best first.
std::vector<std::string> builds_of(const Core& core, const Options& options) {
  std::vector<std::string> builds{"avx512", "avx2"};
  if (core.multiplies_bytes) builds = {"avx512_vnni", "avx512", "avx_vnni", "avx2", "dotprod"};
  if (options.precision == Precision::bfloat16) builds.insert(builds.begin(), "avx512_bf16");
  return builds;
}

class DispatchWriter {
public:
  DispatchWriter(const Core& core, const Options& options)
      : core_(core), name_(options.name), builds_(builds_of(core, options)) {}

  std::string in_header() const {
    std::string copies;
    for (const std::string& build : builds_) copies += where_possible(build, copy(build));
    const auto call_copy = [&](const std::string& build) {
      return text("{}(threads, arguments...)", layers_of(build));
    };
    return text("#if INGOT_DISPATCHES\n{}#endif\n\n{}", copies,
                chooser("INGOT_DISPATCHES", call_copy, "run_layers(threads, arguments...)"));
  }

  std::string for_sources() const {
    return pointers(builds_ + Words{"baseline"}) + chooser("INGOT_DETAIL_BUILDS != 0", call, call("baseline"));
  }

  std::string for_layers_source() const {
    return pointers({"linked"}) + entry("run_linked_or_here", text("#if defined({}_LINKS_LAYERS)\n  return {};\n#else\n"
                                                                   "  return {}(threads, arguments...);\n#endif\n",
                                                                   uppercase(name_), call("linked"), core_.entry));
  }

  GeneratedFile layers_source() const {
    return source("layers", text("{0}::builds::Layers* const {0}::builds::linked =\n"
                                 "    [](const Executor& threads, const Weights& weights, auto... arguments) {{\n"
                                 "      return {1}(threads, weights, arguments...);\n    }};\n",
                                 core_.scope, core_.entry));
  }

  std::vector<GeneratedFile> sources() const {
    std::string narrow;
    std::string wide;
    for (const std::string& build : builds_)
      (build.starts_with("avx512") ? wide : narrow) +=
          where_possible(build, copy(build) + pointer(build, layers_of(build)));
    return {source("1_baseline", pointer("baseline", "run_layers")), source("2_avx2", narrow),
            source("3_avx512", wide)};
  }

private:
  static std::string where_possible(const std::string& build, const std::string& code) {
    return text("#if INGOT_CAN_BUILD({})\n{}#endif\n", uppercase(build), code);
  }

  std::string chooser(const char* condition, const auto& call_of, const std::string& baseline) const {
    std::string choices;
    for (const std::string& build : builds_) {
      choices += where_possible(
          build, text("  if (runnable >> INGOT_BUILD_{} & 1U)\n    return {};\n", uppercase(build), call_of(build)));
    }
    return entry("run_best_build",
                 text("#if {}\n  [[maybe_unused]] const uint32_t runnable = simd::runnable_builds();\n"
                      "{}#endif\n  return {};\n",
                      condition, choices, baseline));
  }

  static std::string call(const std::string& build) {
    return text("builds::{}(simd::executor_of(threads), arguments...)", build);
  }

  std::string pointers(const Words& builds) const {
    return in_scope(core_, text("namespace builds INGOT_UNEXPORTED {{\nusing Layers = decltype(run_layers<Executor>);\n"
                                "extern Layers* const {};\n}} // namespace builds\n",
                                join(builds, ";\nextern Layers* const "))) +
           "\n";
  }

  std::string copy(const std::string& build) const {
    return text("#define INGOT_BUILD INGOT_BUILD_{0}\n#include \"ingot/simd/begin_build.hpp\"\n"
                "namespace {1} {{ inline namespace content_{2} {{ namespace {3} {{\n"
                "#include \"{4}.hpp\"\n}}}}}}\n#include \"ingot/simd/end_build.hpp\"\n",
                uppercase(build), core_.scope, core_.digest, build, name_);
  }

  std::string layers_of(const std::string& build) const { return text("{}::{}::run_layers", build, core_.scope); }

  std::string entry(const char* name, const std::string& body) const {
    return in_scope(core_, text("inline namespace INGOT_ABI {{\n\ntemplate <class Threads, class... Arguments>\n"
                                "INGOT_ABI_TAG INGOT_INLINE Status {}(const Threads& threads, "
                                "Arguments&&... arguments) {{\n{}}}\n\n}} // namespace INGOT_ABI\n",
                                name, body));
  }

  std::string pointer(const std::string& build, const std::string& layers) const {
    return text("{0}::builds::Layers* const {0}::builds::{1} =\n    {0}::{2}<ingot::Executor>;\n", core_.scope, build,
                layers);
  }

  GeneratedFile source(const char* suffix, const std::string& code) const {
    const std::string path = text("{}_{}.cpp", name_, suffix);
    return {path, text("// {}, {}\n#include \"{}.hpp\"\n\n#include \"ingot/core/suspend_macros.hpp\"\n\n{}\n"
                       "#include \"ingot/core/restore_macros.hpp\"\n",
                       path, generated_notice(), name_, code)};
  }

  const Core& core_;
  std::string name_;
  std::vector<std::string> builds_;
};

} // namespace

void add_dispatch(Core& core, const Options& options) {
  const DispatchWriter writer(core, options);
  if (options.portable) std::ranges::move(writer.sources(), std::back_inserter(core.files));
  if (options.portable || options.goal != Goal::size) {
    core.dispatch = options.portable ? writer.for_sources() : writer.in_header();
    core.entry = "run_best_build";
  }
  if (options.layers_source) {
    core.files.push_back(writer.layers_source());
    core.dispatch += "\n" + writer.for_layers_source();
    core.entry = "run_linked_or_here";
  }
  if (!core.dispatch.empty()) core.includes.insert("ingot/simd/dispatch.hpp");
}

} // namespace ingot::translator
