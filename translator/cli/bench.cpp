#include <algorithm>

#include "cli/case_folder.hpp"
#include "cli/program_flags.hpp"
#include "report/benchmark.hpp"
#include "report/json.hpp"
#include "report/run_work.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"
#include "run/data/runs.hpp"
#include "run/supervisor.hpp"

namespace ingot::cli {
namespace {

/// Below this, the calls between the layers of a traced model would show in its latency.
constexpr double brief_seconds = 100e-6;

class Bench : public Subcommand {
public:
  Help help() const override {
    return {"bench", "Measure a model's latency, and the time of each layer",
            R"(A layer's time is its best over all runs.

Examples:
  ingot bench digits.onnx
  ingot bench bert.onnx --dim batch=1 --dim sequence=128 --threads 2 --cxx clang++
  ingot bench amplifier.onnx --stream time=64 --rate 48000)"};
  }

  Flags flags() override {
    const auto seconds = [this](const std::string& word) { seconds_ = std::max(parse_amount(word), 1e-3); };
    const auto rate = [this](const std::string& word) {
      rate_ = parse_amount(word);
      if (rate_ <= 0) fail("{} should be more than 0", quoted_name(word));
    };
    const Flags own = {
        {"MODEL", "", "The .onnx or .tflite file, or a case folder as `verify` takes", stores(model_)},
        {"--data", "DIR", "A folder of inputs; by default they are random, at the largest sizes", stores(data_)},
        {"--seconds", "S", "How long to measure for; 1 by default", seconds},
        {"--rate", "N", "With --stream: the steps in a second, to show the share of real time", rate},
        {"--json", "", "Print what `inspect --json` does, with the times", sets(json_)},
    };
    return own + model_flags_.flags() + program_flags(settings_);
  }

  Exit run() override {
    supervise();
    if (std::filesystem::is_directory(model_)) {
      if (const auto stored = data_set_folders(model_); data_.empty() && !stored.empty()) data_ = stored[0];
      if (data_.empty() && has_numbered_data(model_)) data_ = model_;
      model_ = model_file(model_);
    }
    const Source source = load_source(model_, model_flags_.signature);
    Options options = model_flags_.options_for(source);
    NamedTensors inputs = data_.empty() ? NamedTensors() : read_inputs_in(data_, source, options);
    Model model = import_for(inputs, source, options);
    print_remarks(model);
    if (settings_.board != nullptr && options.goal != Goal::size) print_note(speed_on_a_board);
    if (rate_ > 0 && !options.stream) fail("--rate needs --stream, whose steps it counts");

    Unit unit;
    const Execution execution = measure(unit, std::move(model), options, inputs);
    RunWork work = work_of_run(unit, split_runs(unit.model, inputs)[0]);
    if (rate_ > 0) work.real_seconds = static_cast<double>(options.stream.value().block.upper) / rate_;
    if (json_) {
      fmt::println("{}", json_text(benchmark_json(unit, work, execution, settings_), 2));
    } else {
      print_benchmark(unit.generated.report, work, execution, settings_);
    }
    return Exit::success;
  }

private:
  Execution measure(Unit& unit, Model model, Options options, NamedTensors& inputs) const {
    const Progress progress("Building and measuring");
    options.trace = true;
    unit = make_unit(std::move(model), options, settings_);
    if (data_.empty()) inputs = random_inputs(unit.model, 0);
    const bool is_on_board = settings_.board != nullptr;
    const auto build_and_run = [&] {
      return Program({&unit}, settings_).run(unit, inputs, is_on_board ? 0 : seconds_);
    };
    Execution execution = build_and_run();
    if (is_on_board || execution.latency.best < brief_seconds) {
      // The totals are those of the code that users build.
      unit.options.trace = false;
      unit.generated = emit(unit.model, unit.options);
      const Execution untraced = build_and_run();
      execution.latency = untraced.latency;
      execution.costs = untraced.costs;
    }
    return execution;
  }

  std::filesystem::path model_;
  std::filesystem::path data_;
  double seconds_ = 1;
  double rate_ = 0;
  bool json_ = false;
  ModelFlags model_flags_;
  ProgramSettings settings_;
};

} // namespace

std::unique_ptr<Subcommand> bench_command() { return std::make_unique<Bench>(); }

} // namespace ingot::cli
