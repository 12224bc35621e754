#include "run/verify/verify.hpp"

#include <algorithm>

#include "run/verify/prepared_case.hpp"

namespace ingot::translator {
namespace {

/// The verdict on a case whose work threw the current exception.
Verdict verdict_on_failure() {
  Verdict verdict;
  const auto with = [&](Outcome outcome, const std::string& message) {
    verdict.outcome = outcome;
    verdict.message = message;
    return verdict;
  };
  try {
    throw;
  } catch (const BuildError& error) {
    return with(Outcome::build_failed, error.what());
  } catch (const RunError& error) {
    verdict.status = error.status.value_or(Status::ok);
    return with(error.status ? Outcome::status : Outcome::crashed, error.what());
  } catch (const Error& error) {
    return with(Outcome::refused, error.what());
  } catch (const std::exception& error) {
    return with(Outcome::crashed, text("internal error in the translator: {}", error.what()));
  }
}

struct Entry {
  std::unique_ptr<PreparedCase> prepared;
  Verdict* verdict;
};
using Entries = std::span<Entry>;

void judge(const Entry& entry, const PreparedCase::Runner& run) {
  try {
    *entry.verdict = entry.prepared->judge(run);
  } catch (const std::exception&) {
    *entry.verdict = verdict_on_failure();
  }
}

void build_and_judge(Entries entries, const ProgramSettings& settings);

/// Builds alone the cases that the compiler complained of, and the others together; if it named none, each half.
void build_apart(Entries entries, const std::string& messages, const ProgramSettings& settings) {
  const auto is_named = [&](const Entry& entry) {
    return std::ranges::any_of(entry.prepared->units(), [&](const Unit& unit) {
      return messages.find(unit.options.name + ".hpp:") != std::string::npos;
    });
  };
  const size_t named = std::partition(entries.begin(), entries.end(), is_named) - entries.begin();
  if (named == 0) build_and_judge(entries.first(entries.size() / 2), settings);
  for (size_t i = 0; i < named; ++i) build_and_judge(entries.subspan(i, 1), settings);
  build_and_judge(entries.subspan(named == 0 ? entries.size() / 2 : named), settings);
}

void build_and_judge(Entries entries, const ProgramSettings& settings) {
  if (entries.empty()) return;
  std::vector<const Unit*> units;
  for (const Entry& entry : entries) {
    for (const Unit& unit : entry.prepared->units()) units.push_back(&unit);
  }
  try {
    const Program program(units, settings);
    for (const Entry& entry : entries) {
      Execution last;
      judge(entry,
            [&](const Unit& unit, const NamedTensors& inputs) { return (last = program.run(unit, inputs)).outputs; });
      entry.verdict->costs = last.costs;
    }
  } catch (const BuildError& error) {
    if (entries.size() > 1) return build_apart(entries, error.messages, settings);
    *entries[0].verdict = verdict_on_failure();
  } catch (const Error&) {
    for (const Entry& entry : entries) *entry.verdict = verdict_on_failure();
  }
}

} // namespace

std::vector<Verdict> verify(const std::vector<Case>& cases, const VerifySettings& settings) {
  std::vector<Verdict> verdicts(cases.size());
  std::vector<Entry> entries;
  for (size_t i = 0; i < cases.size(); ++i) {
    try {
      entries.push_back({std::make_unique<PreparedCase>(cases[i], settings, text("case_{}", i)), &verdicts[i]});
    } catch (const std::exception&) {
      verdicts[i] = verdict_on_failure();
    }
  }
  if (!settings.evaluate) {
    build_and_judge(entries, settings.program);
    return verdicts;
  }
  for (const Entry& entry : entries) {
    judge(entry, [](const Unit& unit, const NamedTensors& inputs) { return evaluate_model(unit.model, inputs); });
  }
  return verdicts;
}

} // namespace ingot::translator
