// Between the data that users give and a series of runs: the blocks of a clip, or successive calls.
#pragma once

#include "options.hpp"
#include "run/data/ports.hpp"

namespace ingot::translator {

/// Which blocks a model gets that takes a range of them. The first is always the largest.
enum class Blocks : uint8_t { largest, varied };

/// The inputs of each run. Zeros fill the last block of a clip. A model that does not stream has one run, unless all
/// inputs have one more axis, which counts calls.
std::vector<NamedTensors> split_runs(const Model& model, const NamedTensors& clip, Blocks blocks = Blocks::largest);

/// The outputs of those runs, along such an axis. For a clip, they are without their delay: as much of the whole clip's
/// outputs as its inputs decide.
NamedTensors join_runs(const Model& model, const NamedTensors& clip, std::vector<NamedTensors> runs);

/// What join_runs() gave, followed by the steps of `whole` that a stream does not reach.
NamedTensors completed(const Model& model, NamedTensors joined, const NamedTensors& whole);

/// The options for the model that takes this clip in one run.
Options for_whole_clip(const Model& model, const NamedTensors& clip, Options options);

} // namespace ingot::translator
