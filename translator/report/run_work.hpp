// The work of each layer in one measured run, whose inputs may be smaller than the largest.
#pragma once

#include "run/program.hpp"

namespace ingot::translator {

struct LayerWork {
  int64_t multiply_adds = 0;
  int64_t bytes_moved = 0;
};

struct RunWork {
  std::vector<LayerWork> layers;
  int64_t multiply_adds = 0;
  /// The data decides sizes or branches. These count as the largest, and as taken once.
  bool is_estimate = false;
  /// How long the block of a stream lasts, if its rate is known.
  std::optional<double> real_seconds;
};

RunWork work_of_run(const Unit& unit, const NamedTensors& inputs);

} // namespace ingot::translator
