// What the users of a model see of it, with the names that C and C++ share.
#pragma once

#include "emit/core.hpp"

namespace ingot::translator {

struct ApiTensor {
  size_t position; ///< Among the model's inputs or outputs.
  const Port* port;
  Type stored; ///< The graph's value, which says what the caller's memory holds.
  std::string name;

  /// The extents by which the caller finds an element.
  const Shape& shape() const { return port->is_cache || port->ring ? stored.shape : port->type.shape; }
};

struct ApiState {
  ApiTensor input;
  size_t output;
  int64_t capacity;                ///< Elements, for the larger of the two ends.
  std::optional<Tensor> initial{}; ///< Its first elements after a reset. The others are zeros.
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
  /// For a size that the caller chooses and a state's shape depends on: the state records it. This is the record after
  /// a reset, where 0 admits any size.
  std::optional<int64_t> recorded{};
};

/// The identifiers of our own parameters. They give way to the model's names.
struct OwnNames {
  std::string workspace, weights, state, sizes, inputs, outputs, shapes, threads, extents;
};

struct Interface {
  Interface(const Model& of, const Options& chosen, const Core& core);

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
  /// Tells this translation from all others. It is part of every symbol.
  std::string digest;

  std::vector<ApiSize> chosen_sizes() const;
  /// The members of the state behind its tensors: the kept sizes, and then the recorded ones.
  std::vector<ApiSize> state_sizes() const;
  /// The outputs whose shapes a run reports.
  std::vector<ApiTensor> varying_outputs() const;

  /// A C++ expression for a size that depends only on the model's sizes. Nothing for one that depends on data.
  std::optional<std::string> expression(const Dim& dim) const;

  /// The model's namespace, spelled so that no name inside it can hide it.
  std::string qualified_name() const { return "::" + options.name; }
  /// The include guard of the header with this extension.
  std::string guard(const char* extension) const;

private:
  void record_state_sizes();

  std::map<std::string, size_t> size_positions_;
};

/// What a member of state_sizes() is after a reset.
inline int64_t initial_size(const ApiSize& size) { return size.recorded.value_or(size.symbol->lower); }

/// How many elements a tensor has at the largest sizes.
int64_t max_count(const Shape& shape);

/// The element type as users of each language spell it.
std::string public_cpp_type(DType dtype);
std::string c_type(DType dtype);

std::vector<CParameter> c_parameters(const Interface& api);

} // namespace ingot::translator
