// ONNX Runtime as an oracle. Its library is loaded on first use, so ingot works without it.
#pragma once

#include "run/data/data_set.hpp"

namespace ingot::translator {

/// The version of $INGOT_ONNXRUNTIME, or else of libonnxruntime.so.1, if that loads.
std::optional<std::string> onnx_runtime_version();

/// Runs the graph as written, without ONNX Runtime's own rewrites. `outputs` may name any tensors of the main graph.
/// Those of `inputs` that the file does not know of, as the generator's state, are left out.
NamedTensors run_onnx_runtime(const Source& source, const NamedTensors& inputs,
                              const std::vector<std::string>& outputs);

} // namespace ingot::translator
