// Elementwise programs as the arguments of kernels.
#pragma once

#include "emit/axes.hpp"
#include "emit/layer.hpp"
#include "ops/elementwise/map.hpp"

namespace ingot::translator {

/// The name of a function object that runs the program. Equal programs share one.
std::string functor_name(Layer& layer, const MapProgram& program);

/// "epilogue<AddRelu>(view<8, 16>(x))" or "NoEpilogue{}", for a node whose primitive is a WithEpilogue.
std::string epilogue_text(Layer& layer);

Layouts layouts_of(const std::vector<Place>& places);
/// The views of `places` under other layouts.
std::vector<std::string> views(Layer& layer, const std::vector<Place>& places, const Layouts& layouts);

/// The run's threads if a pass over this many elements is worth sharing, and otherwise "Serial{}".
std::string threads_for(const Dim& elements);

} // namespace ingot::translator
