// The packed part of a weight file, split into the members that a generated header declares.
#pragma once

#include <map>

#include "ir/tensor.hpp"

namespace ingot::translator {

/// The `struct Weights` of a header, from this release or an earlier one.
class WeightsStruct {
public:
  explicit WeightsStruct(std::string_view header);

  const std::string& name(size_t member) const { return members_[member].name; }
  size_t position(std::string_view name) const;

  /// One flat tensor for each member. Halves come and go as float32, which is how some releases store them.
  std::vector<Tensor> split(std::string_view packed) const;
  std::string join(const std::vector<Tensor>& members) const;

private:
  struct Member {
    std::string name;
    DType dtype;
    int64_t count;
    int64_t offset;
  };

  std::vector<Member> members_;
  int64_t bytes_ = 0;
};

struct PackedWeights {
  std::vector<Tensor> members;
  /// For each member that Winograd's method has transformed, by position: the filters before that.
  std::map<size_t, Tensor> filters{};

  /// A member, or its filters. Either way each element is one of the model's weights, with what was folded into it.
  const Tensor& plain(size_t member) const { return filters.contains(member) ? filters.at(member) : members[member]; }
};

} // namespace ingot::translator
