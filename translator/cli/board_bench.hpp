// `ingot bench --board`: instructions, flash, RAM and stack in place of times.
#pragma once

#include "cli/report_json.hpp"
#include "run/program.hpp"

namespace ingot::cli {

Json costs_json(const BoardCosts& costs);

void bench_on_board(Model model, Options options, const NamedTensors& inputs, const ProgramSettings& settings,
                    bool as_json);

} // namespace ingot::cli
