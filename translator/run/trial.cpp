#include "run/trial.hpp"

#include <algorithm>
#include <set>

#include "import/outline.hpp"
#include "plan/check.hpp"
#include "run/onnx_runtime.hpp"

namespace ingot::translator {
namespace {

bool is_state(const Model& model, const std::string& output) {
  return std::ranges::any_of(model.graph->carried,
                             [&](Carried pair) { return model.outputs[pair.output].name == output; });
}

/// Whether a model that was translated for other data takes these inputs too.
bool serves(const Unit& unit, const NamedTensors& inputs, const Options& chosen) {
  const auto differs = [&](const auto& constant) {
    const auto& [name, tensor] = constant;
    return !chosen.constants.contains(name) && !(inputs.contains(name) && inputs.at(name) == tensor);
  };
  if (std::ranges::any_of(unit.options.constants, differs)) return false;
  try {
    bind_inputs(unit.model, inputs);
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// What nodes up to `last` make, and either later nodes or the model's user read.
std::vector<std::string> live_after(const std::vector<NodeOutline>& nodes, size_t last,
                                    const std::vector<std::string>& outputs) {
  std::set<std::string> needed(outputs.begin(), outputs.end());
  std::vector<std::string> live;
  for (size_t i = nodes.size(); i-- > 0;) {
    const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
    if (i <= last) {
      std::ranges::copy_if(nodes[i].outputs, std::back_inserter(live), is_needed);
    } else if (std::ranges::any_of(nodes[i].outputs, is_needed)) {
      needed.insert(nodes[i].inputs.begin(), nodes[i].inputs.end());
    }
  }
  return live;
}

} // namespace

Trial::Trial(const Case& subject, const VerifySettings& settings, const std::string& name)
    : case_(&subject), settings_(&settings), name_(name), source_(load_source(subject.model)),
      options_(subject.options(source_)) {
  for (const std::filesystem::path& folder : subject.data) {
    add_check(read_data_set(folder, source_, options_),
              subject.data.size() > 1 ? folder.filename().string() + ": " : "");
  }
  if (subject.data.empty()) add_random_checks();
}

const Unit& Trial::add_unit(Model model, Options options) {
  options.name = text("{}_{}", name_, units_.size());
  if (settings_->evaluate) optimize(model, options);
  const Unit& unit =
      units_.emplace_back(settings_->evaluate ? Unit{std::move(options), std::move(model), {}}
                                              : make_unit(std::move(model), std::move(options), settings_->program));
  const Plan steps = plan(*unit.model.graph, unit.model.sizes, unit.options);
  // The check takes eight bytes for each one of the workspace.
  constexpr int64_t most_checked_bytes = int64_t{1} << 27;
  if (steps.workspace_bytes <= most_checked_bytes) check_plan(*unit.model.graph, steps);
  return unit;
}

void Trial::add_check(DataSet data, const std::string& label) {
  const auto earlier =
      std::ranges::find_if(units_, [&](const Unit& unit) { return serves(unit, data.inputs, options_); });
  if (earlier != units_.end()) {
    checks_.push_back({&*earlier, std::move(data), label});
    return;
  }
  Options options = with_shapes_of(data.inputs, source_, options_);
  Model model = import_binding_constants(source_, data.inputs, options);
  bind_inputs(model, data.inputs); // Bad data is refused before the compiler runs.
  checks_.push_back({&add_unit(std::move(model), std::move(options)), std::move(data), label});
}

void Trial::add_random_checks() {
  const Unit& unit = add_unit(import_model(source_, options_), options_);
  checks_.push_back({&unit, {random_inputs(unit.model, settings_->seed), {}}, ""});
  if (unit.model.sizes.empty()) return;
  checks_.push_back({&unit, {random_inputs(unit.model, settings_->seed, 0.4), {}}, "below the largest sizes: "});
}

NamedTensors Trial::consult_oracle(const Options& options, const NamedTensors& inputs, Verdict& verdict) const {
  const Oracle oracle = settings_->oracle;
  if (oracle == Oracle::onnx_runtime ||
      (oracle == Oracle::automatic && options.inputs.empty() && onnx_runtime_version())) {
    try {
      // The model may have state that its file does not know of.
      NamedTensors fed = options.constants;
      for (const Declaration& input : declared_inputs(source_)) {
        if (inputs.contains(input.name)) fed.emplace(input.name, inputs.at(input.name));
      }
      std::vector<std::string> outputs = options.outputs;
      if (outputs.empty())
        std::ranges::transform(declared_outputs(source_), std::back_inserter(outputs), &Declaration::name);
      NamedTensors expected = run_onnx_runtime(source_, fed, outputs);
      verdict.reference = "ONNX Runtime " + onnx_runtime_version().value_or("");
      return expected;
    } catch (const Error& error) {
      if (oracle == Oracle::onnx_runtime) throw;
      verdict.notes.emplace_back(error.what());
    }
  }
  verdict.reference = "the evaluator";
  return evaluate_model(import_model(source_, options), inputs);
}

Tolerance Trial::tolerance_for(const std::string& output) const {
  const std::vector<Tolerance>& tolerances = case_->tolerances;
  if (tolerances.size() == 1) return tolerances[0];
  const std::vector<Declaration> declared = declared_outputs(source_);
  if (tolerances.size() != declared.size()) {
    fail("case.json has {} tolerances for {} outputs", tolerances.size(), declared.size());
  }
  const auto found = std::ranges::find(declared, output, &Declaration::name);
  return found != declared.end() ? tolerances[found - declared.begin()] : Tolerance{};
}

std::string Trial::compare_outputs(const Model& model, const NamedTensors& actual, const NamedTensors& expected,
                                   Verdict& verdict) const {
  std::vector<std::string> problems;
  for (const std::string& name : output_names(model)) {
    const std::vector<std::string> keys = keys_of(name, expected);
    if (keys.empty() && !is_state(model, name)) fail("there is no data for the output {}", quoted_name(name));
    for (const std::string& key : keys) {
      // An optional output that is always there may be a plain one.
      if (key == presence_key(name) && !actual.contains(key) && keys.size() > 1) continue;
      const Comparison comparison = actual.contains(key)
                                        ? compare(actual.at(key), expected.at(key), tolerance_for(name))
                                        : Comparison{false, 0, "is missing"};
      verdict.largest_error = std::max(verdict.largest_error, comparison.largest_error);
      if (!comparison.matches) problems.push_back(text("{} {}", quoted_name(key), comparison.problem));
    }
  }
  return join(problems, "\n");
}

/// Bisects with the graph cut short. Making every tensor an output would undo the fusions, and hide their faults.
std::string Trial::first_divergence(const Check& check) const {
  const std::vector<NodeOutline> nodes = outline(source_);
  std::string finding = "no node's output differs from the oracle's, so that may disagree with the data too";
  for (size_t low = 0, high = nodes.size(); low < high;) {
    const size_t middle = (low + high) / 2;
    Options options = check.unit->options;
    options.outputs = live_after(nodes, middle, output_names(check.unit->model));
    Verdict verdict;
    std::string problem;
    if (!options.outputs.empty()) {
      const Unit unit = make_unit(import_model(source_, options), options, settings_->program);
      const NamedTensors& inputs = check.data.inputs;
      const NamedTensors actual = settings_->evaluate ? evaluate_model(unit.model, inputs)
                                                      : Program({&unit}, settings_->program).run(unit, inputs).outputs;
      problem = compare_outputs(unit.model, actual, consult_oracle(options, inputs, verdict), verdict);
    }
    if (problem.empty()) {
      low = middle + 1;
    } else {
      high = middle;
      finding = text("the first node to differ from {} is {} ({}): {}", verdict.reference,
                     quoted_name(nodes[middle].name), nodes[middle].op, problem);
    }
  }
  return finding;
}

Verdict Trial::judge(const Runner& run) const {
  Verdict verdict;
  for (const auto& [name, tensor] : units_.front().options.constants) {
    if (!options_.constants.contains(name)) verdict.bound.push_back(name);
  }
  verdict.notes = units_.front().model.notes;
  for (const Check& check : checks_) {
    const auto& [unit, data, label] = check;
    const std::vector<std::string> names = output_names(unit->model);
    const bool is_stored =
        std::ranges::any_of(names, [&](const auto& name) { return !keys_of(name, check.data.outputs).empty(); });
    verdict.reference = "the data";
    const NamedTensors actual = run(*unit, data.inputs);
    const NamedTensors expected = is_stored ? data.outputs : consult_oracle(unit->options, data.inputs, verdict);
    const std::string problem = compare_outputs(unit->model, actual, expected, verdict);
    if (problem.empty()) continue;

    verdict.outcome = Outcome::mismatch;
    verdict.message = label + problem;
    try {
      if (settings_->evaluate) {
        const Model imported = import_model(source_, unit->options);
        Verdict ignored;
        if (compare_outputs(imported, evaluate_model(imported, data.inputs), expected, ignored).empty()) {
          verdict.message += "\nthe graph matches before the passes; find the one at fault with --skip-pass";
        }
      }
      if (settings_->per_layer) verdict.message += "\n" + first_divergence(check);
    } catch (const Error& error) {
      verdict.message += text("\ncannot narrow this down: {}", error.what());
    }
    break;
  }
  return verdict;
}

} // namespace ingot::translator
