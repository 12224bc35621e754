#include "cli/board_bench.hpp"

#include "cli/run_work.hpp"
#include "cli/summary.hpp"
#include "cli/terminal.hpp"

namespace ingot::cli {
namespace {

void print_layers(const Report& report, const RunWork& work, const Ints& instructions, int64_t total) {
  std::vector<std::vector<std::string>> rows = {{"#", "kernel", "output", "instructions", "share", "per MAC", "from"}};
  for (size_t i = 0; i < instructions.size(); ++i) {
    const LayerReport& layer = report.layers[i];
    const auto count = static_cast<double>(instructions[i]);
    const auto multiply_adds = static_cast<double>(work.layers[i].multiply_adds);
    rows.push_back({text("{}", i), std::string(2 * layer.depth, ' ') + layer.kernel, outputs_text(layer),
                    format_count(instructions[i]), text("{:.1f}%", 100 * count / static_cast<double>(total)),
                    multiply_adds > 0 ? text("{:.2f}", count / multiply_adds) : "", origins_text(layer)});
  }
  print_table(rows, "><<>>><");
}

} // namespace

Json costs_json(const BoardCosts& costs) {
  return {{"instructions", costs.instructions},
          {"flash_bytes", costs.flash_bytes},
          {"ram_bytes", costs.ram_bytes},
          {"stack_bytes", costs.stack_bytes}};
}

void bench_on_board(Model model, Options options, const NamedTensors& inputs, const ProgramSettings& settings,
                    bool as_json) {
  Unit unit;
  Ints layers;
  BoardCosts costs;
  {
    const Progress progress("Building and measuring");
    options.trace = true;
    unit = make_unit(std::move(model), options, settings);
    layers = Program({&unit}, settings).run(unit, inputs).layer_instructions;
    // The totals are those of the code that users build.
    unit.options.trace = false;
    unit.generated = emit(unit.model, unit.options);
    costs = Program({&unit}, settings).run(unit, inputs).costs.value_or(BoardCosts{});
  }
  if (as_json) {
    Json json = {{"board", settings.board->name}};
    json.update(costs_json(costs));
    json.update(report_json(unit.model, unit.generated));
    for (size_t i = 0; i < layers.size(); ++i) json["layers"][i]["instructions"] = layers[i];
    return fmt::println("{}", json_text(json, 2));
  }
  print_layers(unit.generated.report, work_of_run(unit, inputs), layers, costs.instructions);
  fmt::println("\n  On {}: {}.\n  These are emulated instructions, not cycles.", settings.board->name,
               to_string(costs));
}

} // namespace ingot::cli
