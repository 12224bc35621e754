#include "report/benchmark.hpp"

#include <algorithm>
#include <numeric>

#include "report/format.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"

namespace ingot::translator {
namespace {

std::string billions_per_second(int64_t count, double seconds) {
  return count > 0 && seconds > 0 ? text("{:.1f}", double(count) / seconds / 1e9) : "";
}

void print_layer_times(const Report& report, const RunWork& work, const std::vector<double>& times) {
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

void print_kernel_times(const Report& report, const RunWork& work, const std::vector<double>& times) {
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

Cycles total_of(const std::vector<Cycles>& layers) {
  Cycles total;
  for (const auto& [least, most] : layers) total = {total.least + least, total.most + most};
  return total;
}

std::string range_text(Cycles cycles) {
  return text("{} to {}", format_count(cycles.least), format_count(cycles.most));
}

void print_layer_instructions(const Report& report, const RunWork& work, const Execution& execution, int64_t total) {
  const Ints& instructions = execution.layer_instructions;
  const std::vector<Cycles>& cycles = execution.layer_cycles;
  std::vector<std::vector<std::string>> rows = {
      {"#", "kernel", "output", "instructions", "share", "per MAC", cycles.empty() ? "" : "estimated cycles", "from"}};
  for (size_t i = 0; i < instructions.size(); ++i) {
    const LayerReport& layer = report.layers[i];
    const auto count = static_cast<double>(instructions[i]);
    const auto multiply_adds = static_cast<double>(work.layers[i].multiply_adds);
    rows.push_back({text("{}", i), std::string(2 * layer.depth, ' ') + layer.kernel, outputs_text(layer),
                    format_count(instructions[i]), text("{:.1f}%", 100 * count / static_cast<double>(total)),
                    multiply_adds > 0 ? text("{:.2f}", count / multiply_adds) : "",
                    cycles.empty() ? "" : range_text(cycles[i]), origins_text(layer)});
  }
  print_table(rows, "><<>>>><");
}

} // namespace

void print_benchmark(const Report& report, const RunWork& work, const Execution& execution,
                     const ProgramSettings& settings) {
  if (const std::optional<BoardCosts>& costs = execution.costs) {
    print_layer_instructions(report, work, execution, costs->instructions);
    fmt::println("\n  On {}: {}.\n  These are emulated instructions, not cycles.", settings.board->name,
                 to_string(*costs));
    if (!execution.layer_cycles.empty()) {
      fmt::println("  By Arm's timings, with no wait states, they take an estimated {} cycles.",
                   range_text(total_of(execution.layer_cycles)));
    }
    return;
  }
  print_layer_times(report, work, execution.layer_seconds);
  fmt::println("");
  print_kernel_times(report, work, execution.layer_seconds);
  const auto [best, median, runs, blocks] = execution.latency;
  const std::string rate = billions_per_second(2 * work.multiply_adds, best);
  fmt::println("\n  {} at best{}, {} median, over {} runs on {} thread{}", coloured(Colour::bold, format_seconds(best)),
               rate.empty() ? "" : text(" ({} GFLOP/s)", rate), format_seconds(median), runs, settings.threads,
               settings.threads == 1 ? "" : "s");
  if (blocks.count > 0) {
    fmt::println("  The worst of the first {} blocks takes {}, and their median is {}, each at its best of {} passes",
                 blocks.count, format_seconds(blocks.worst), format_seconds(blocks.median), harness::stream_passes);
  }
  if (work.real_seconds) {
    fmt::println("  {:.3g}% of real time, and {:.3g}% in the worst block", 100 * median / *work.real_seconds,
                 100 * blocks.worst / *work.real_seconds);
  }
  if (work.is_estimate)
    print_note("the rates count each branch and loop once, and sizes that the data decides at their largest");
}

Json benchmark_json(const Unit& unit, const RunWork& work, const Execution& execution,
                    const ProgramSettings& settings) {
  Json json;
  if (execution.costs) {
    json["board"] = settings.board->name;
    json.update(costs_json(*execution.costs));
  } else {
    const auto [best, median, runs, blocks] = execution.latency;
    json = {{"best_seconds", best}, {"median_seconds", median}, {"runs", runs}, {"threads", settings.threads}};
    if (blocks.count > 0) {
      json.update({{"timed_blocks", blocks.count},
                   {"median_block_seconds", blocks.median},
                   {"worst_block_seconds", blocks.worst}});
    }
    if (work.real_seconds) json["real_time_share"] = median / *work.real_seconds;
  }
  json.update(report_json(unit.model, unit.generated));
  for (size_t i = 0; i < execution.layer_instructions.size(); ++i)
    json["layers"][i]["instructions"] = execution.layer_instructions[i];
  const auto pair = [](Cycles cycles) { return Ints{cycles.least, cycles.most}; };
  for (size_t i = 0; i < execution.layer_cycles.size(); ++i)
    json["layers"][i]["estimated_cycles"] = pair(execution.layer_cycles[i]);
  if (!execution.layer_cycles.empty()) json["estimated_cycles"] = pair(total_of(execution.layer_cycles));
  for (size_t i = 0; i < execution.layer_seconds.size(); ++i) {
    json["layers"][i]["seconds"] = execution.layer_seconds[i];
    json["layers"][i]["timed_multiply_adds"] = work.layers[i].multiply_adds;
  }
  return json;
}

} // namespace ingot::translator
