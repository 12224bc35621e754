// Array expressions in the manner of NumPy that build ONNX graphs. Needs C++20 and the CMake target ingot::graph.
#pragma once

#include "ingot/graph/array.hpp"
#include "ingot/graph/composition.hpp"
#include "ingot/graph/functions.hpp"
#include "ingot/graph/model.hpp"
#include "ingot/graph/var.hpp"
