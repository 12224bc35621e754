// What `bench` prints: times on this machine, or instructions, flash, RAM and stack on a board.
#pragma once

#include "report/json.hpp"
#include "report/run_work.hpp"

namespace ingot::translator {

void print_benchmark(const Report& report, const RunWork& work, const Execution& execution,
                     const ProgramSettings& settings);

/// What report_json() gives, with the measurements.
Json benchmark_json(const Unit& unit, const RunWork& work, const Execution& execution, const ProgramSettings& settings);

} // namespace ingot::translator
