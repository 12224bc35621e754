#include <algorithm>
#include <numeric>

#include "cli/board_bench.hpp"
#include "cli/program_flags.hpp"
#include "cli/report_json.hpp"
#include "cli/run_work.hpp"
#include "cli/summary.hpp"
#include "cli/terminal.hpp"
#include "run/supervisor.hpp"

namespace ingot::cli {
namespace {

/// Below this, the calls between the layers of a traced model would show in its latency.
constexpr double brief_seconds = 100e-6;

std::string billions_per_second(int64_t count, double seconds) {
  return count > 0 && seconds > 0 ? text("{:.1f}", double(count) / seconds / 1e9) : "";
}

void print_layers(const Report& report, const RunWork& work, const std::vector<double>& times) {
  const double total = std::accumulate(times.begin(), times.end(), 0.0);
  std::vector<std::vector<std::string>> rows = {
      {"#", "kernel", "output", "time", "share", "GFLOP/s", "moved", "GB/s", "from"}};
  for (size_t i = 0; i < times.size(); ++i) {
    const LayerReport& layer = report.layers[i];
    const auto [multiply_adds, bytes_moved] = work.layers[i];
    rows.push_back({text("{}", i), std::string(2 * layer.depth, ' ') + layer.kernel, outputs_text(layer),
                    format_seconds(times[i]), text("{:.1f}%", total > 0 ? 100 * times[i] / total : 0),
                    billions_per_second(2 * multiply_adds, times[i]), format_bytes(bytes_moved),
                    billions_per_second(bytes_moved, times[i]), origins_text(layer)});
  }
  print_table(rows, "><<>>>>><");
}

void print_kernels(const Report& report, const RunWork& work, const std::vector<double>& times) {
  struct Total {
    std::string kernel;
    int64_t layers = 0;
    double seconds = 0;
    int64_t multiply_adds = 0;
  };
  std::vector<Total> totals;
  for (size_t i = 0; i < times.size(); ++i) {
    auto total = std::ranges::find(totals, report.layers[i].kernel, &Total::kernel);
    if (total == totals.end()) total = totals.insert(total, {report.layers[i].kernel});
    total->layers += 1;
    total->seconds += times[i];
    total->multiply_adds += work.layers[i].multiply_adds;
  }
  std::ranges::stable_sort(totals, std::greater(), &Total::seconds);
  std::vector<std::vector<std::string>> rows = {{"kernel", "layers", "time", "GFLOP/s"}};
  for (const Total& total : totals) {
    rows.push_back({total.kernel, text("{}", total.layers), format_seconds(total.seconds),
                    billions_per_second(2 * total.multiply_adds, total.seconds)});
  }
  print_table(rows, "<>>>");
}

class Bench : public Subcommand {
public:
  Help help() const override {
    return {"bench", "Measure a model's latency, and the time of each layer",
            R"(A layer's time is its best over all runs.

Examples:
  ingot bench digits.onnx
  ingot bench bert.onnx --dim batch=1 --dim sequence=128 --threads 2 --cxx clang++)"};
  }

  Flags flags() override {
    const auto seconds = [this](const std::string& word) { seconds_ = std::max(parse_amount(word), 1e-3); };
    const Flags own = {
        {"MODEL", "", "The .onnx file, or a folder with model.onnx and test_data_set_0", stores(model_)},
        {"--data", "DIR", "A folder of inputs; by default they are random, at the largest sizes", stores(data_)},
        {"--seconds", "S", "How long to measure for; 1 by default", seconds},
        {"--json", "", "Print what `inspect --json` does, with the times", sets(json_)},
    };
    return own + model_flags_.flags() + program_flags(settings_);
  }

  Exit run() override {
    supervise();
    if (std::filesystem::is_directory(model_)) {
      if (const auto stored = data_set_folders(model_); data_.empty() && !stored.empty()) data_ = stored[0];
      model_ /= "model.onnx";
    }
    const Source source = load_source(model_);
    Options options = model_flags_.options_for(source);
    NamedTensors inputs = data_.empty() ? NamedTensors() : read_inputs_in(data_, source, options);
    Model model = import_for(inputs, source, options);
    print_remarks(model);
    if (data_.empty()) inputs = random_inputs(model, 0);

    if (settings_.board != nullptr) {
      bench_on_board(std::move(model), options, inputs, settings_, json_);
      return Exit::success;
    }
    Unit unit;
    const Execution execution = measure(unit, std::move(model), options, inputs);
    const RunWork work = work_of_run(unit, inputs);
    if (json_) {
      print_json(unit, work, execution);
    } else {
      print_text(unit.generated.report, work, execution);
    }
    return Exit::success;
  }

private:
  Execution measure(Unit& unit, Model model, Options options, const NamedTensors& inputs) const {
    const Progress progress("Building and measuring");
    options.trace = true;
    unit = make_unit(std::move(model), options, settings_);
    Execution execution = Program({&unit}, settings_).run(unit, inputs, seconds_);
    if (execution.latency.best < brief_seconds) {
      unit.options.trace = false;
      unit.generated = emit(unit.model, unit.options);
      execution.latency = Program({&unit}, settings_).run(unit, inputs, seconds_).latency;
    }
    return execution;
  }

  void print_text(const Report& report, const RunWork& work, const Execution& execution) const {
    print_layers(report, work, execution.layer_seconds);
    fmt::println("");
    print_kernels(report, work, execution.layer_seconds);
    const auto [best, median, runs] = execution.latency;
    const std::string rate = billions_per_second(2 * work.multiply_adds, best);
    fmt::println("\n  {} at best{}, {} median, over {} runs on {} thread{}",
                 coloured(Colour::bold, format_seconds(best)), rate.empty() ? "" : text(" ({} GFLOP/s)", rate),
                 format_seconds(median), runs, settings_.threads, settings_.threads == 1 ? "" : "s");
    if (work.is_estimate)
      print_note("the rates count each branch and loop once, and sizes that the data decides at their largest");
  }

  void print_json(const Unit& unit, const RunWork& work, const Execution& execution) const {
    const auto [best, median, runs] = execution.latency;
    Json json = {{"best_seconds", best}, {"median_seconds", median}, {"runs", runs}, {"threads", settings_.threads}};
    json.update(report_json(unit.model, unit.generated));
    for (size_t i = 0; i < execution.layer_seconds.size(); ++i) {
      json["layers"][i]["seconds"] = execution.layer_seconds[i];
      json["layers"][i]["timed_multiply_adds"] = work.layers[i].multiply_adds;
    }
    fmt::println("{}", json_text(json, 2));
  }

  std::filesystem::path model_;
  std::filesystem::path data_;
  double seconds_ = 1;
  bool json_ = false;
  ModelFlags model_flags_;
  ProgramSettings settings_;
};

} // namespace

std::unique_ptr<Subcommand> bench_command() { return std::make_unique<Bench>(); }

} // namespace ingot::cli
