#include "node.hpp"

#include <algorithm>
#include <atomic>

namespace ingot::graph {

using translator::DType;
using translator::Tensor;

void explaining(const std::string& context, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    std::string reason = error.what();
    reason.erase(reason.find_last_not_of(" \n") + 1);
    throw Error(context.empty() ? reason : context + ": " + reason);
  }
}

uint64_t detail::Node::next_serial() {
  static std::atomic<uint64_t> count;
  return count++;
}

std::string to_string(ElementType dtype) { return std::string(translator::to_string(static_cast<DType>(dtype))); }

std::string to_string(const Shape& shape) {
  std::vector<std::string> extents;
  for (const Extent& extent : shape)
    extents.push_back(extent.size ? std::to_string(*extent.size) : extent.name.empty() ? "?" : extent.name);
  return "[" + join(extents) + "]";
}

std::string to_string(const Type& type) { return to_string(type.dtype) + to_string(type.shape); }

void Array::require_type(ElementType wanted) const {
  if (wanted != dtype_) fail("the array holds {}, not {}", to_string(dtype_), to_string(wanted));
}

void Array::require_rank(size_t wanted) const {
  if (wanted != sizes_.size()) fail("the array has {} axes, not {}", sizes_.size(), wanted);
}

Tensor ArrayAccess::to_tensor(const Array& array) {
  if (array.dtype_ == ElementType::string) return Tensor::of_strings(array.strings_).reshaped(array.sizes_);
  Tensor tensor(static_cast<DType>(array.dtype_), array.sizes_);
  std::copy_n(reinterpret_cast<const std::byte*>(array.bytes_.data()), array.bytes_.size(), tensor.bytes());
  return tensor;
}

Array ArrayAccess::of(const Tensor& tensor) {
  Array array(static_cast<ElementType>(tensor.dtype()));
  array.sizes_ = tensor.sizes();
  if (tensor.dtype() != DType::string) {
    array.bytes_.append(reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_count());
    return array;
  }
  for (int64_t i = 0; i < tensor.count(); ++i) array.strings_.emplace_back(tensor.string(i));
  return array;
}

Vars VarAccess::outputs_of(detail::Node node) {
  Vars outputs(node.types.size());
  const auto shared = std::make_shared<const detail::Node>(std::move(node));
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].node_ = shared;
    outputs[i].output_ = i;
  }
  return outputs;
}

const detail::ValueType& VarAccess::type(const Var& x) {
  if (x.node_ == nullptr) fail("a Var is used before it has a value");
  return x.node_->types[x.output_];
}

Model VarAccess::model(translator::Source source) {
  Model model;
  model.data_ = std::make_shared<const detail::ModelData>(detail::ModelData{std::move(source)});
  return model;
}

ElementType Var::dtype() const {
  const std::optional<ElementType>& dtype = VarAccess::type(*this).dtype;
  if (!dtype) fail("the expression is not known to be a tensor");
  return *dtype;
}

const Shape& Var::shape() const {
  const std::optional<Shape>& shape = VarAccess::type(*this).shape;
  if (!shape) fail("the rank of {} is not known; reshape it to a list of extents", describe(*this));
  return *shape;
}

std::string describe(const Var& x) {
  if (VarAccess::node(x) == nullptr) return "nothing";
  const detail::ValueType& type = VarAccess::type(x);
  if (!type.dtype) return "a value that is no tensor";
  return to_string(*type.dtype) + (type.shape ? to_string(*type.shape) : "[...]");
}

Var input(const std::string& name, const Type& type) {
  if (name.empty()) fail("an input needs a name");
  for (const Extent& extent : type.shape) {
    if (extent.size.value_or(0) < 0)
      fail("the input {} is {}; give a dimension that varies a name", quoted_name(name), to_string(type));
  }
  return VarAccess::outputs_of({.what = detail::Input{name}, .types = {{type.dtype, type.shape}}})[0];
}

Var constant(Array values) {
  const detail::ValueType type{values.dtype(), Shape(values.sizes().begin(), values.sizes().end())};
  return VarAccess::outputs_of({.what = std::move(values), .types = {type}})[0];
}

Vars needed_values(const Vars& results, const std::function<bool(const Var&)>& is_given) {
  std::map<std::pair<uint64_t, size_t>, Var> found;
  for (Vars pending = results; !pending.empty();) {
    const Var x = std::move(pending.back());
    pending.pop_back();
    const detail::Node* node = VarAccess::node(x);
    if (node == nullptr || !found.try_emplace({node->serial, VarAccess::output(x)}, x).second || is_given(x)) continue;
    pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
    pending.insert(pending.end(), node->captures.begin(), node->captures.end());
  }
  Vars values;
  for (const auto& [age, x] : found) values.push_back(x);
  return values;
}

} // namespace ingot::graph
