// The computing part of a generated header, around which the public API is written.
#pragma once

#include <set>

#include "emit/custom_function.hpp"
#include "emit/emit.hpp"

namespace ingot::translator {

/// `text` stands at global scope and defines, in the namespace `scope`:
///
///   struct Weights;
///   const Weights& stored_weights();   // unless they are in a weight file
///   template <class Threads>
///   Status run_layers(const Threads&, const Weights&, void* workspace, Index sizes..., const T* inputs..., T*
///   outputs...,
///                     Index* extents);
///
/// The sizes are the model's, already checked to be in range. The inputs and outputs are the graph's, less the carried
/// inputs, which are read through their outputs' pointers. `extents` is there only if some output's shape is not
/// fixed, and gets each extent that is not, in order.
struct Core {
  std::set<std::string> includes;
  std::string scope;
  std::string text;
  /// Those that hold weights.
  std::vector<GeneratedFile> files;
  Report report;
  /// If the weights are in a weight file.
  std::optional<uint64_t> fingerprint{};
  /// 16 hexadecimal digits that stand for the layers, the ports and, unless they are in a weight file, the weights'
  /// values. All that `text` defines lies in an inline namespace that is named after them.
  std::string digest{};
  /// With --portable, `text` calls these through wrappers that make_portable adds.
  std::vector<CustomFunction> wrapped_functions{};
};

Core emit_core(const Model& model, const Options& options);

} // namespace ingot::translator
