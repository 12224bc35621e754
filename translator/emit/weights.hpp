// The constants of a model, as the members of one struct, wherever that is stored.
#pragma once

#include <unordered_map>

#include "emit/emit.hpp"

namespace ingot::translator {

class Weights {
public:
  explicit Weights(const Options& options) : options_(options) {}

  /// The name of the member that holds the tensor. Equal tensors share one.
  const std::string& add(const Tensor& tensor, const std::string& stem);

  int64_t bytes() const;
  /// The struct as it lies in memory.
  std::string image() const;

  /// Defines `struct Weights` and `stored_weights()`, and adds the files that those need.
  std::string define(std::vector<GeneratedFile>& files) const;

private:
  struct Member {
    std::string name;
    Tensor tensor;
    int64_t offset;
    int64_t alignment;
  };

  std::string declare_struct() const;
  std::string define_as_literals() const;

  const Options& options_;
  std::vector<Member> members_;
  std::unordered_multimap<size_t, size_t> by_hash_;
  int64_t end_ = 0;
  int64_t alignment_ = 1;
};

} // namespace ingot::translator
