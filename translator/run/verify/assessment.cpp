#include "run/verify/assessment.hpp"

#include <algorithm>
#include <set>

#include "frontend/common/numpy_index.hpp"
#include "run/data/runs.hpp"
#include "run/verify/rounding_noise.hpp"

namespace ingot::translator {
namespace {

using Spreads = std::map<std::string, Spread>;

bool is_state(const Model& model, const std::string& output) {
  return std::ranges::any_of(model.graph->carried,
                             [&](Carried pair) { return model.outputs[pair.output].name == output; });
}

bool is_generator(const Model& model, const std::string& output) {
  return model.generator && model.inputs[*model.generator].name == output && is_state(model, output);
}

/// A case.json that comes with expected outputs says all that they allow.
bool has_fixed_tolerance(const Expectation& expectation, const std::string& output) {
  return expectation.reference == Reference::data && expectation.tolerance_for(output).strict;
}

bool allows_noise(const Expectation& expectation, const std::string& output) {
  const Tolerance tolerance = expectation.tolerance_for(output);
  return !has_fixed_tolerance(expectation, output) && !tolerance.relative && !tolerance.absolute;
}

Assessment compare_all(const ModelRun& model_run, const Expectation& expectation, const Spreads& spreads = {}) {
  const NamedTensors& actual = model_run.outputs;
  const NamedTensors& expected = expectation.outputs;
  Assessment result;
  for (const std::string& name : output_names(model_run.model)) {
    const std::vector<std::string> keys = keys_of(name, expected);
    if (keys.empty() && !is_state(model_run.model, name)) fail("there is no data for the output {}", quoted_name(name));
    for (const std::string& key : keys) {
      // An optional output that is always there may be a plain one.
      if (key == presence_key(name) && !actual.contains(key) && keys.size() > 1) continue;
      Tolerance tolerance = expectation.tolerance_for(name);
      if (spreads.contains(key) && allows_noise(expectation, name)) tolerance.noise = spreads.at(key);
      const Comparison comparison = actual.contains(key) ? compare(actual.at(key), expected.at(key), tolerance)
                                                         : Comparison{false, 0, "is missing"};
      result.largest_error = std::max(result.largest_error, comparison.largest_error);
      if (!comparison.matches) result.problems.push_back(text("{} {}", quoted_name(key), comparison.problem));
      if (comparison.needs_noise) {
        result.notes.push_back(text("{} differs by up to {:.2g}, and the model's own rounding moves it by up to {:.2g}",
                                    quoted_name(key), comparison.largest_error, tolerance.noise.largest));
      }
      // The length of a sequence says little beside its elements.
      if (is_generator(model_run.model, name) ||
          (keys.size() > 1 && (key == length_key(name) || key == presence_key(name))))
        continue;
      Evidence& best = result.evidence[name];
      best = std::max(best, evidence_in(expected.at(key), tolerance));
    }
  }
  return result;
}

/// Disturbs the roundings in one run after another, until that explains the differences or the runs are used up.
Assessment compare_within_noise(const ModelRun& model_run, const Expectation& expectation, RoundingNoise& noise,
                                Roundings roundings) {
  Spreads spreads;
  Assessment result = compare_all(model_run, expectation);
  for (int64_t run = 0; noise.is_coarse() && !result.problems.empty() && run < noise.run_limit(); ++run) {
    noise.measure(roundings, run, spreads);
    result = compare_all(model_run, expectation, spreads);
  }
  return result;
}

/// The outputs that change with the seed.
std::set<std::string> sampled_outputs(const Model& model, RoundingNoise& noise) {
  std::set<std::string> sampled;
  const std::vector<std::string> names = output_names(model);
  for (int64_t run = 0; model.generator && sampled.size() < names.size() && run < 4 * noise.run_limit(); ++run) {
    const NamedTensors other = noise.reseeded_outputs(1000 + run);
    const NamedTensors& plain = noise.plain_outputs();
    for (const std::string& name : names) {
      const auto differs = [&](const std::string& key) {
        return !other.contains(key) || other.at(key) != plain.at(key);
      };
      if (std::ranges::any_of(keys_of(name, plain), differs)) sampled.insert(name);
    }
  }
  return sampled;
}

/// Each runtime draws other numbers, but the evaluator draws those of generated code. Gives a note for each output.
std::vector<std::string> expect_own_samples(const Model& model, RoundingNoise& noise, Expectation& expectation) {
  std::vector<std::string> notes;
  for (const std::string& name : sampled_outputs(model, noise)) {
    const std::vector<std::string> keys = keys_of(name, expectation.outputs);
    if (keys.empty() || has_fixed_tolerance(expectation, name)) continue;
    const NamedTensors& own = noise.plain_outputs();
    // The shape is no matter of chance, unless the data decides it.
    const auto port = std::ranges::find(model.outputs, name, &Port::name);
    if (own.contains(name) && expectation.outputs.contains(name) &&
        std::ranges::all_of(port->type.shape, &Dim::is_constant) &&
        own.at(name).type() != expectation.outputs.at(name).type())
      continue;
    for (const std::string& key : keys) expectation.outputs.erase(key);
    for (const std::string& key : keys_of(name, own)) expectation.outputs[key] = own.at(key);
    notes.push_back(text("{} is drawn at random, so its judge is the evaluator with the same seed", quoted_name(name)));
  }
  return notes;
}

/// Files may hold the whole of an output that --output indexes.
Expectation with_indices(const ModelRun& model_run, Expectation expectation) {
  for (const auto& [name, index] : model_run.options.output_indices) {
    const auto expected = expectation.outputs.find(name);
    if (expectation.reference != Reference::data || expected == expectation.outputs.end() ||
        !model_run.outputs.contains(name))
      continue;
    if (expected->second.sizes() != model_run.outputs.at(name).sizes())
      expected->second = indexed(expected->second, index);
  }
  return expectation;
}

} // namespace

Assessment assess(const ModelRun& given_run, const Expectation& given) {
  const Expectation expectation = with_indices(given_run, given);
  const Options options = for_whole_clip(given_run.model, given_run.inputs, given_run.options);
  const NamedTensors outputs = completed(given_run.model, given_run.outputs, expectation.outputs);
  const ModelRun model_run{given_run.source, options, given_run.model, given_run.inputs, outputs};
  Assessment result = compare_all(model_run, expectation);
  const std::vector<std::string> names = output_names(model_run.model);
  const auto for_any = [&](auto holds) {
    return std::ranges::any_of(names, [&](const std::string& name) { return holds(expectation, name); });
  };
  if (result.problems.empty() || !for_any(std::not_fn(has_fixed_tolerance))) return result;

  RoundingNoise noise(model_run.source, model_run.options, model_run.inputs);
  Expectation fair = expectation;
  const std::vector<std::string> notes = expect_own_samples(model_run.model, noise, fair);
  result = for_any(allows_noise) ? compare_within_noise(model_run, fair, noise, Roundings::all)
                                 : compare_all(model_run, fair);

  // Generated code computes 16-bit floats in float32, so that allowance is the reference's alone.
  if (result.problems.empty() && !result.notes.empty() && noise.has_halves()) {
    const Expectation exact{noise.plain_outputs(), Reference::oracle, expectation.tolerance_for};
    for (const std::string& problem : compare_within_noise(model_run, exact, noise, Roundings::explicit_ones).problems)
      result.problems.push_back("against the evaluator, which computes in float32 too, " + problem);
  }
  if (!result.problems.empty()) result.notes.clear();
  result.notes.insert(result.notes.end(), notes.begin(), notes.end());
  return result;
}

} // namespace ingot::translator
