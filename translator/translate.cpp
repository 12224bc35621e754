#include "translate.hpp"

#include <algorithm>

#include "lower/lower.hpp"
#include "passes/passes.hpp"
#include "plan/order.hpp"

namespace ingot::translator {

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  for (const std::span<const Pass> stage : {simplifying_passes(), lowering_passes(), ordering_passes()}) {
    for (const Pass& pass : stage) {
      if (pass.is_optional && std::ranges::count(names, pass.name) == 0) names.emplace_back(pass.name);
    }
  }
  return names;
}

void optimize(Model& model, const Options& options) {
  for (const std::string& name : options.skipped_passes) {
    if (name != "all" && std::ranges::count(pass_names(), name) == 0)
      fail("there is no pass {} to skip; choose from all, {}", quoted_name(name), join(pass_names()));
  }
  simplify(model, options);
  lower(model, options);
  run_passes(ordering_passes(), model, options);
}

Translation translate(const Source& source, const Options& options) {
  Model model = import_model(source, options);
  optimize(model, options);
  Generated generated = emit(model, options);
  return {std::move(model), std::move(generated)};
}

} // namespace ingot::translator
