// Holds expressions against what xtensor gives: evaluated at once, saved and run in ONNX Runtime, and compiled.
#pragma once

#include "ingot/graph.hpp"

namespace test {

struct Expectation {
  ingot::graph::Var expression;
  ingot::graph::Array values; ///< Of any numeric type.
};

struct Ways {
  ingot::graph::ExportOptions saving{};
  bool compiled = false;
};

/// Also requires that the shapes which the expressions claim are right.
void check_all_ways(const std::vector<Expectation>& expectations, const ingot::graph::Feeds& inputs,
                    const Ways& ways = {});

/// The message of the Error that `build` must throw.
std::string complaint(const std::function<void()>& build);

} // namespace test
