// The constants of a model, as the members of one struct, wherever that is stored.
#pragma once

#include <unordered_map>

#include "emit/emit.hpp"

namespace ingot::translator {

class Weights {
public:
  explicit Weights(const Options& options) : options_(options) {}

  /// For a weight file, where tensors that are equal today share a member only if they always will be.
  void note_lineages(const Graph& graph);
  /// The name of the member that holds the tensor. Equal tensors share one.
  const std::string& add(const Tensor& tensor, const std::string& stem);
  /// Notes that a layer reads a tensor that was added, and that is none of its operands.
  void note_table(const Node& layer, const Tensor& table);

  /// For the fingerprint: where the tensor lies, if it was added, and where a layer's tables lie.
  std::optional<std::string> place_of(const Tensor& tensor) const;
  std::string tables_of(const Node& layer) const;

  int64_t bytes() const;
  /// The struct as it lies in memory: its members, and the zeros between them.
  std::vector<Tensor> image() const;

  /// Of the struct's layout and, except for a weight file, of its values.
  std::string digest() const;
  /// Whether the compiler reads them as numbers, and not as bytes in little-endian order.
  bool are_literals() const;

  /// Defines `struct Weights`. Except for a weight file, also `stored_weights()`, and adds the files which that needs.
  std::string define(std::vector<GeneratedFile>& files) const;

private:
  struct Member {
    std::string name;
    Tensor tensor;
    int64_t offset;
    int64_t alignment;
  };

  size_t key_of(const Tensor& tensor) const;
  const Member* find(const Tensor& flat) const;
  bool is_small() const;
  /// With `as_bits`, integers stand in for the floats that C++ has no literals for.
  std::string declare_struct(bool as_bits = false) const;
  std::string define_as_literals() const;

  const Options& options_;
  std::vector<Member> members_;
  std::unordered_multimap<size_t, size_t> by_hash_;
  std::unordered_map<const std::byte*, size_t> lineages_;
  std::unordered_map<const Node*, std::string> tables_;
  int64_t end_ = 0;
  int64_t alignment_ = 1;
};

} // namespace ingot::translator
