// What some operators add to a model's interface: the state of the random generator, and the labels of a ZipMap.
#pragma once

#include "frontend/onnx/call.hpp"

namespace ingot::translator {

/// Numbers from [0, 1), float32 or float64. They differ from call to call, from run to run and from one iteration of a
/// loop to the next, and depend on the model's seed and on the node's.
Value random_uniform(const Call& c, const Shape& shape, DType dtype);

/// If `scores` turns out to be an output, these are the labels of its columns.
void label_columns(const Call& c, Value scores, const Tensor& labels);

struct Importer;
/// Once the graph's outputs are set.
void finish_extra_ports(Importer& importer);

} // namespace ingot::translator
