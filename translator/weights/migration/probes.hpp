// Copies of a model with random weights, which show where a translator puts each weight.
#pragma once

#include <functional>

#include "weights/model_tensors.hpp"

namespace ingot::translator {

/// The tensors, with random values in those at the positions `chosen`.
std::vector<ModelTensor> probe_tensors(std::vector<ModelTensor> tensors, const std::vector<size_t>& chosen,
                                       uint64_t seed);

/// The positions of the tensors of at least `least_count` elements that can be random together, as `keeps_code` judges.
/// Others decide shapes or become part of the code.
std::vector<size_t> choose_probed(const std::vector<ModelTensor>& tensors, int64_t least_count,
                                  const std::function<bool(const std::vector<size_t>&)>& keeps_code);

} // namespace ingot::translator
