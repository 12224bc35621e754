#include <algorithm>
#include <thread>

#include "cli/case_folder.hpp"
#include "cli/program_flags.hpp"
#include "report/json.hpp"
#include "report/terminal.hpp"
#include "report/verdict.hpp"
#include "run/supervisor.hpp"
#include "run/workers.hpp"
#include "support/files.hpp"

namespace ingot::cli {
namespace fs = std::filesystem;
namespace {

Verdict failure(Outcome outcome, const std::string& message) {
  Verdict verdict;
  verdict.outcome = outcome;
  verdict.message = message;
  return verdict;
}

/// Small models share the cost of reading the kernels' headers. Large ones would only use up the compiler's memory.
std::deque<Batch> make_batches(const std::vector<fs::path>& paths, size_t jobs) {
  constexpr uintmax_t most_bytes = 100'000;
  constexpr size_t most_cases = 48;
  const size_t limit = std::min(most_cases, (paths.size() + jobs - 1) / jobs);
  std::deque<Batch> batches(1);
  uintmax_t total = 0;
  for (size_t i = 0; i < paths.size(); ++i) {
    std::error_code missing;
    const uintmax_t bytes = std::min(most_bytes, fs::file_size(model_file(paths[i]), missing));
    if (batches.back().size() == limit || total + bytes > most_bytes) {
      batches.emplace_back();
      total = 0;
    }
    batches.back().push_back(i);
    total += bytes;
  }
  return batches;
}

class Verify : public Subcommand {
public:
  Help help() const override {
    return {
        "verify", "Build generated code and compare its outputs with the expected ones",
        R"(A case is a model, or a folder with model.onnx, test_data_set_N and perhaps case.json. Without data, the inputs
are random, and the expected outputs are ONNX Runtime's if its library loads, or else the evaluator's.

Examples:
  ingot verify digits.onnx
  ingot verify model.onnx --data test_data_set_0 --atol 1e-3 --per-layer
  ingot verify cases/* --json --cxx clang++ --cxxflags "-O1 -fsanitize=address")"};
  }

  Flags flags() override {
    const auto rtol = [this](const std::string& word) { defaults_.tolerance.relative = parse_amount(word); };
    const auto atol = [this](const std::string& word) { defaults_.tolerance.absolute = parse_amount(word); };
    const auto seed = [this](const std::string& word) { settings_.seed = parse_integer(word, 0); };
    const auto jobs = [this](const std::string& word) { jobs_ = parse_integer(word, 1); };
    const auto oracle = [this](const std::string& word) {
      settings_.oracle = Oracle(parse_choice(word, {"auto", "onnxruntime", "evaluator"}));
    };
    const Flags own = {
        {"CASES", "...", "One or more .onnx or .tflite files, or case folders", appends(paths_)},
        {"--data", "DIR...", "Inputs and expected outputs: input_0.pb, output_0.pb and so on, or .npy",
         appends(defaults_.data)},
        {"--rtol", "X", "The relative tolerance for floats; 1e-3 by default", rtol},
        {"--atol", "X", "The absolute tolerance; by default 1e-4 of a float output's scale, and 0 for integers", atol},
        {"--per-layer", "", "After a mismatch, find the first node whose output differs", sets(settings_.per_layer)},
        {"--evaluate", "", "Check the rewritten graph in the translator's evaluator, with no compiler",
         sets(settings_.evaluate)},
        {"--against", "ORACLE", "For outputs that have no data: onnxruntime or evaluator", oracle},
        {"--seed", "N", "Of the random inputs", seed},
        {"-j,--jobs", "N", "How many compilers run at once; by default one for each core", jobs},
        {"--json", "", "Print one line of JSON for each case, as it ends", sets(json_)},
    };
    const auto worker_case = [this](const std::string& word) { worker_batch_.push_back(parse_integer(word, 0)); };
    const Flags for_workers = {
        {"--worker-case", "N...", "The position of a case to verify", worker_case},
        {"--worker-result", "FILE", "Where to write the verdicts", stores(worker_result_)},
    };
    return own + grouped("", for_workers) + defaults_.model_flags.flags() + program_flags(settings_.program);
  }

  Exit run() override {
    if (!worker_batch_.empty()) {
      join_supervisor();
      write_file(worker_result_, verify_batch(worker_batch_));
      return Exit::success;
    }
    supervise();
    if (paths_.size() == 1) return verify_one();
    if (!defaults_.data.empty()) fail("--data goes with one model; give several as case folders");

    size_t passed = 0;
    const auto report = [&](const Json& verdict) {
      passed += verdict["outcome"] == "pass" ? 1 : 0;
      json_ ? fmt::println("{}", json_text(verdict)) : print_verdict_line(verdict);
    };
    const auto report_batch = [&](const std::string& verdicts) {
      for (const Json& verdict : Json::parse(verdicts)) report(verdict);
    };
    const auto report_crash = [&](size_t item, const std::string& how) {
      report(verdict_json(paths_[item], failure(Outcome::crashed, "the translator " + how)));
    };
    const auto worker = [this](const Batch& batch, const fs::path& result) {
      Command command = {own_program().string(), "verify", "--worker-result", result.string()};
      for (const size_t item : batch) command.push_back(text("--worker-case={}", item));
      command.insert(command.end(), arguments.begin(), arguments.end());
      return command;
    };
    run_in_workers(make_batches(paths_, jobs_), jobs_, {worker, report_batch, report_crash});
    if (!json_) fmt::println("\n{} of {} cases pass", passed, paths_.size());
    return passed == paths_.size() ? Exit::success : Exit::mismatch;
  }

private:
  std::string verify_batch(const Batch& batch) const {
    Json verdicts = Json::array();
    std::vector<Case> cases;
    std::vector<fs::path> paths;
    for (const size_t item : batch) {
      const fs::path& path = paths_.at(item);
      try {
        cases.push_back(read_case(path, defaults_));
        paths.push_back(path);
      } catch (const Error& error) {
        verdicts.push_back(verdict_json(path, failure(Outcome::refused, error.what())));
      }
    }
    VerifySettings settings = settings_;
    if (!settings.program.keep.empty()) settings.program.keep /= text("batch_{}", batch[0]);
    const std::vector<Verdict> judged = verify(cases, settings);
    for (size_t i = 0; i < judged.size(); ++i) verdicts.push_back(verdict_json(paths[i], judged[i]));
    return json_text(verdicts);
  }

  Exit verify_one() const {
    const Verdict verdict = [this] {
      const Progress progress(settings_.evaluate ? "Evaluating" : "Translating, building and running");
      return verify({read_case(paths_[0], defaults_)}, settings_)[0];
    }();
    json_ ? fmt::println("{}", json_text(verdict_json(paths_[0], verdict))) : print_verdict(verdict, settings_);
    if (verdict.outcome == Outcome::pass) return Exit::success;
    if (verdict.outcome == Outcome::mismatch) return Exit::mismatch;
    if (verdict.outcome == Outcome::inconclusive) return Exit::refused;
    return verdict.outcome == Outcome::refused ? Exit::refused : Exit::code_failed;
  }

  std::vector<fs::path> paths_;
  CaseDefaults defaults_;
  VerifySettings settings_;
  size_t jobs_ = std::max(1U, std::thread::hardware_concurrency());
  bool json_ = false;
  Batch worker_batch_;
  fs::path worker_result_;
};

} // namespace

std::unique_ptr<Subcommand> verify_command() { return std::make_unique<Verify>(); }

} // namespace ingot::cli
