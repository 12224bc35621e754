// What the users of a model see of it, with the names that C and C++ share.
#pragma once

#include "emit/core.hpp"

namespace ingot::translator {

struct ApiTensor {
  size_t position; ///< Among the model's inputs or outputs.
  const Port* port;
  Type stored; ///< The graph's value, which says what the caller's memory holds.
  std::string name;
};

struct ApiState {
  ApiTensor input;
  size_t output;
  int64_t capacity; ///< Elements, for the larger of the two ends.
};

struct ApiSize {
  size_t position;
  SymbolPtr symbol;
  std::string name;
  /// For the length of a cache that grows: the state keeps it, and each run sets it to this extent of an output.
  struct Source {
    size_t output;
    size_t axis;
  };
  std::optional<Source> kept{};
};

/// The identifiers of our own parameters. They give way to the model's names.
struct OwnNames {
  std::string workspace, weights, state, sizes, inputs, outputs, shapes, threads, extents;
};

struct Interface {
  Interface(const Model& of, const Options& chosen, const Report& costs, std::optional<uint64_t> of_weights);

  const Model& model;
  const Options& options;
  const Report& report;
  /// If the caller loads the weights from a file.
  std::optional<uint64_t> fingerprint;
  std::vector<ApiTensor> inputs;
  std::vector<ApiTensor> outputs;
  std::vector<ApiState> states;
  std::vector<ApiSize> sizes;
  OwnNames own;

  std::vector<ApiSize> chosen_sizes() const;
  std::vector<ApiSize> kept_sizes() const;
  /// The outputs whose shapes a run reports.
  std::vector<ApiTensor> varying_outputs() const;

  /// A C++ expression for a size that depends only on the model's sizes. Nothing for one that depends on data.
  std::optional<std::string> expression(const Dim& dim) const;
};

/// How many elements a tensor has at the largest sizes.
int64_t max_count(const Shape& shape);

/// The element type as users of each language spell it.
std::string public_cpp_type(DType dtype);
std::string c_type(DType dtype);

std::vector<CParameter> c_parameters(const Interface& api);

} // namespace ingot::translator
