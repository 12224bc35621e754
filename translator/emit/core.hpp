// The computing part of a generated header, around which the public API is written.
#pragma once

#include <set>

#include "emit/emit.hpp"

namespace ingot::translator {

/// `weights` and `layers` stand at global scope and define, in the namespace `scope`:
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
  std::string weights;
  /// Those that hold weights.
  std::vector<GeneratedFile> files;
  Report report;
  /// Whether some layer gains from the dot products of VNNI and dotprod.
  bool multiplies_bytes = false;
  /// If the weights are in a weight file.
  std::optional<uint64_t> fingerprint{};
  /// 16 hexadecimal digits that stand for the layers, the ports and, unless they are in a weight file, the weights'
  /// values. All that the core defines lies in an inline namespace that is named after them.
  std::string digest{};
  std::string layers{};
  /// Defines `entry`, if another function takes the place of run_layers.
  std::string dispatch{};
  std::string entry = "run_layers";
};

std::string in_scope(const Core& core, const std::string& code);

Core emit_core(const Model& model, const Options& options);

} // namespace ingot::translator
