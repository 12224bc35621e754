#include "weights/migration/packed_weights.hpp"

#include <algorithm>
#include <cstring>
#include <regex>

#include "ingot/core/meta.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {
namespace {

using detail::round_up;

DType dtype_named(const std::string& name) {
  for (int number = static_cast<int>(DType::f32); number <= static_cast<int>(DType::i2); ++number) {
    if (cpp_name(static_cast<DType>(number)) == name) return static_cast<DType>(number);
  }
  fail("the generated header has weights of the unknown type {}", quoted_name(name));
}

Tensor converted(const Tensor& tensor, DType to) {
  if (tensor.dtype() == to) return tensor;
  Tensor result(to, tensor.sizes());
  for (int64_t i = 0; i < tensor.count(); ++i) result.set_real(i, tensor.real(i));
  return result;
}

} // namespace

WeightsStruct::WeightsStruct(std::string_view header) {
  static const std::regex declaration(R"(alignas\(([1-9]\d*)\) (\S+) (\w+)\[(\d+)\];)");
  const size_t start = header.find("\nstruct Weights {\n  alignas(");
  if (start == std::string_view::npos) return;
  const std::string body(header.substr(start, header.find('}', start) - start));
  int64_t alignment = 1;
  for (std::sregex_iterator match(body.begin(), body.end(), declaration), end; match != end; ++match) {
    const int64_t step = std::stoll(match->str(1));
    const Member& member = members_.emplace_back(
        Member{match->str(3), dtype_named(match->str(2)), std::stoll(match->str(4)), round_up(bytes_, step)});
    bytes_ = member.offset + member.count * byte_size(member.dtype);
    alignment = std::max(alignment, step);
  }
  bytes_ = round_up(bytes_, alignment);
}

size_t WeightsStruct::position(std::string_view name) const {
  const auto member = std::ranges::find(members_, name, &Member::name);
  if (member == members_.end()) fail("the generated header does not declare the weights {}", quoted_name(name));
  return member - members_.begin();
}

std::vector<Tensor> WeightsStruct::split(std::string_view packed) const {
  if (std::ssize(packed) != bytes_)
    fail("the generated header declares {} bytes of weights, but the file has {}", bytes_, packed.size());
  std::vector<Tensor> tensors;
  for (const Member& member : members_) {
    Tensor& tensor = tensors.emplace_back(member.dtype, Ints{member.count});
    std::memcpy(tensor.bytes(), packed.data() + member.offset, tensor.byte_count());
    if (is_half(member.dtype)) tensor = converted(tensor, DType::f32);
  }
  return tensors;
}

std::string WeightsStruct::join(const std::vector<Tensor>& members) const {
  std::string packed(bytes_, '\0');
  for (size_t i = 0; i < members_.size(); ++i) {
    const Tensor stored = converted(members[i], members_[i].dtype);
    std::memcpy(packed.data() + members_[i].offset, stored.bytes(), stored.byte_count());
  }
  return packed;
}

} // namespace ingot::translator
