#include "run/verify/prepared_case.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "frontend/common/numpy_index.hpp"
#include "frontend/onnx/file/outline.hpp"
#include "plan/check.hpp"
#include "run/data/runs.hpp"
#include "run/verify/onnx_runtime.hpp"

namespace ingot::translator {
namespace {

using Findings = std::map<std::string, Evidence>;

std::string shortcoming(const std::string& output, Evidence evidence) {
  constexpr const char* phrases[] = {"is all NaN", "is so small that zeros would pass too", "is empty",
                                     "holds nothing but zeros, infinities or NaN"};
  return text("{} {}", quoted_name(output), phrases[size_t(evidence)]);
}

/// Whether a match means something. Where the expected outputs are stored, empty or zero ones are what was asked for.
bool is_conclusive(const Findings& findings, Reference reference) {
  const auto any = [&](auto holds) { return std::ranges::any_of(findings | std::views::values, holds); };
  if (reference == Reference::data) return any([](Evidence evidence) { return evidence >= Evidence::empty; });
  return any([](Evidence evidence) { return evidence == Evidence::sound; }) &&
         !any([](Evidence evidence) { return evidence == Evidence::only_nan; });
}

/// The magnitudes of the floats, times `factor`.
NamedTensors magnified(NamedTensors tensors, double factor) {
  for (auto& [name, tensor] : tensors) {
    if (!is_float(tensor.dtype())) continue;
    for (int64_t i = 0; i < tensor.count(); ++i) tensor.set_real(i, std::abs(tensor.real(i)) * factor);
  }
  return tensors;
}

void add_notes(Verdict& verdict, const std::vector<std::string>& notes) {
  for (const std::string& note : notes) {
    if (std::ranges::count(verdict.notes, note) == 0) verdict.notes.push_back(note);
  }
}

/// Whether a model that was translated for other data takes these inputs too.
bool serves(const Unit& unit, const NamedTensors& inputs, const Options& chosen) {
  const auto differs = [&](const auto& constant) {
    const auto& [name, tensor] = constant;
    return !chosen.constants.contains(name) && !(inputs.contains(name) && inputs.at(name) == tensor);
  };
  if (std::ranges::any_of(unit.options.constants, differs)) return false;
  try {
    bind_inputs(unit.model, split_runs(unit.model, inputs)[0]);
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

PreparedCase::PreparedCase(const Case& subject, const VerifySettings& settings, const std::string& name)
    : case_(&subject), settings_(&settings), name_(name), source_(load_source(subject.model, subject.signature)),
      options_(subject.options(source_)) {
  for (const std::filesystem::path& folder : subject.data) {
    add_check(read_data_set(folder, source_, options_),
              subject.data.size() > 1 ? folder.filename().string() + ": " : "");
  }
  if (subject.data.empty()) add_random_checks();
}

const Unit& PreparedCase::add_unit(Model model, Options options) {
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

void PreparedCase::add_check(DataSet data, const std::string& label) {
  const auto earlier =
      std::ranges::find_if(units_, [&](const Unit& unit) { return serves(unit, data.inputs, options_); });
  if (earlier != units_.end()) {
    checks_.push_back({&*earlier, std::move(data), label});
    return;
  }
  Options options = with_shapes_of(data.inputs, source_, options_);
  Model model = import_binding_constants(source_, data.inputs, options);
  if (!options.stream)
    bind_inputs(model, split_runs(model, data.inputs)[0]); // Bad data is refused before the compiler runs.
  checks_.push_back({&add_unit(std::move(model), std::move(options)), std::move(data), label});
}

void PreparedCase::add_random_checks() {
  const Unit& unit = add_unit(import_model(source_, options_), options_);
  const uint64_t seed = settings_->seed;
  const auto add = [&](NamedTensors inputs, const std::string& label) -> Check& {
    return checks_.emplace_back(Check{&unit, {.inputs = std::move(inputs)}, label});
  };
  add(random_inputs(unit.model, seed), "");
  if (!unit.model.sizes.empty()) add(random_inputs(unit.model, seed, 0.4), "below the largest sizes: ");
  // Logarithms and roots need the first, and some models of images the second.
  add(magnified(random_inputs(unit.model, seed + 1), 1), "on inputs from 0 to 1: ").is_fallback = true;
  add(magnified(random_inputs(unit.model, seed + 2), 255), "on inputs from 0 to 255: ").is_fallback = true;
}

NamedTensors PreparedCase::consult_oracle(const Unit& unit, const NamedTensors& inputs, Verdict& verdict) const {
  const Options options = for_whole_clip(unit.model, inputs, unit.options);
  const Oracle oracle = settings_->oracle;
  if (oracle == Oracle::onnx_runtime ||
      (oracle == Oracle::automatic && options.inputs.empty() && onnx_runtime_version())) {
    try {
      NamedTensors fed = options.constants;
      for (const auto& [name, tensor] : inputs) {
        // A state starts from its data, and otherwise from its constant.
        if (std::ranges::count(options.states, name, &StatePair::input) > 0) fed.erase(name);
        fed.emplace(name, tensor);
      }
      std::vector<std::string> outputs = options.outputs;
      if (outputs.empty())
        std::ranges::transform(declared_outputs(source_), std::back_inserter(outputs), &Declaration::name);
      NamedTensors expected = run_onnx_runtime(source_, fed, outputs);
      for (const auto& [name, index] : options.output_indices) {
        if (expected.contains(name)) expected[name] = indexed(expected[name], index);
      }
      verdict.reference = "ONNX Runtime " + onnx_runtime_version().value_or("");
      return expected;
    } catch (const Error& error) {
      if (oracle == Oracle::onnx_runtime) throw;
      add_notes(verdict, {error.what()});
    }
  }
  verdict.reference = "the evaluator";
  return evaluate_model(import_model(source_, options), inputs);
}

Tolerance PreparedCase::tolerance_for(const std::string& output) const {
  const std::vector<Tolerance>& tolerances = case_->tolerances;
  if (tolerances.size() == 1) return tolerances[0];
  const std::vector<Declaration> declared = declared_outputs(source_);
  if (tolerances.size() != declared.size()) {
    fail("case.json has {} tolerances for {} outputs", tolerances.size(), declared.size());
  }
  const auto found = std::ranges::find(declared, output, &Declaration::name);
  return found != declared.end() ? tolerances[found - declared.begin()] : Tolerance{};
}

Expectation PreparedCase::expecting(NamedTensors outputs, Reference reference) const {
  return {std::move(outputs), reference, [this](const std::string& output) { return tolerance_for(output); }};
}

/// Bisects with the graph cut short. Making every tensor an output would undo the fusions, and hide their faults.
std::string PreparedCase::first_divergence(const Check& check) const {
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
      const Expectation expectation = expecting(consult_oracle(unit, inputs, verdict), Reference::oracle);
      problem = join(assess({source_, options, unit.model, inputs, actual}, expectation).problems, "\n");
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

std::string PreparedCase::narrow_down(const Check& check, const Expectation& expectation) const {
  std::string lines;
  try {
    if (settings_->evaluate) {
      const Options options = for_whole_clip(check.unit->model, check.data.inputs, check.unit->options);
      const Model imported = import_model(source_, options);
      const NamedTensors outputs = evaluate_model(imported, check.data.inputs);
      if (assess({source_, options, imported, check.data.inputs, outputs}, expectation).problems.empty())
        lines += "\nthe graph matches before the passes; find the one at fault with --skip-pass";
    }
    if (settings_->per_layer) lines += "\n" + first_divergence(check);
  } catch (const Error& error) {
    lines += text("\ncannot narrow this down: {}", error.what());
  }
  return lines;
}

Verdict PreparedCase::judge(const Runner& run) const {
  Verdict verdict;
  for (const auto& [name, tensor] : units_.front().options.constants) {
    if (!options_.constants.contains(name)) verdict.bound.push_back(name);
  }
  verdict.notes = units_.front().model.notes;
  Findings findings;
  Reference best_reference = Reference::oracle;
  for (const Check& check : checks_) {
    const auto& [unit, data, label, is_fallback] = check;
    if (is_fallback && is_conclusive(findings, best_reference)) break;
    const bool is_stored = std::ranges::any_of(
        output_names(unit->model), [&](const auto& name) { return !keys_of(name, check.data.outputs).empty(); });
    if (is_stored) best_reference = Reference::data;
    add_notes(verdict, data.notes);
    if (!is_stored && !data.outputs.empty())
      add_notes(verdict, {"the data has expected outputs, but none for the tensors of --output"});
    verdict.reference = "the data";
    const NamedTensors actual = run(*unit, data.inputs);
    const Expectation expectation = is_stored
                                        ? expecting(data.outputs, Reference::data)
                                        : expecting(consult_oracle(*unit, data.inputs, verdict), Reference::oracle);
    const Assessment assessment = assess({source_, unit->options, unit->model, data.inputs, actual}, expectation);
    verdict.largest_error = std::max(verdict.largest_error, assessment.largest_error);
    add_notes(verdict, assessment.notes);
    if (!assessment.problems.empty()) {
      verdict.outcome = Outcome::mismatch;
      verdict.message = label + join(assessment.problems, "\n") + narrow_down(check, expectation);
      return verdict;
    }
    for (const auto& [name, evidence] : assessment.evidence) findings[name] = std::max(findings[name], evidence);
  }

  std::vector<std::string> shortcomings;
  for (const auto& [name, evidence] : findings) {
    if (evidence != Evidence::sound) shortcomings.push_back(shortcoming(name, evidence));
  }
  if (is_conclusive(findings, best_reference) || (best_reference == Reference::data && case_->tolerances[0].strict)) {
    for (const std::string& each : shortcomings)
      verdict.notes.push_back("the expected " + each + ", so its match says little");
    return verdict;
  }
  verdict.outcome = Outcome::inconclusive;
  verdict.message =
      text("the expected {}; {}", join(shortcomings, ", and "),
           case_->data.empty() ? "give realistic inputs with --data" : "give other data, or a smaller tolerance");
  return verdict;
}

} // namespace ingot::translator
