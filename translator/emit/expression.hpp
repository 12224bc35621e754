// An elementwise program as C++.
#pragma once

#include "ops/elementwise/map.hpp"

namespace ingot::translator {

/// What follows "struct Name" in the definition of a function object that the kernels take.
std::string functor_definition(const MapProgram& program);

/// A name that hints at what the program does, such as "AddRelu".
std::string functor_stem(const MapProgram& program);

} // namespace ingot::translator
