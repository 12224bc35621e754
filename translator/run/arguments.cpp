#include "run/arguments.hpp"

#include "run/tensors.hpp"

namespace ingot::translator {
namespace {

using harness::Role;

constexpr uint64_t workspace_alignment = 64;

/// The least that C allows, so that a kernel that assumes more fails.
uint64_t alignment_of(DType dtype) {
  if (dtype == DType::string) return 1;
  return byte_size(dtype) / (dtype == DType::c64 || dtype == DType::c128 ? 2 : 1);
}

} // namespace

std::string entry_point(const Unit& unit, bool threaded) {
  if (threaded) fail("the C ABI takes no executor");
  return unit.options.name + "_run";
}

Arguments::Arguments(const Unit& unit, const NamedTensors& inputs, bool /*threaded*/) : unit_(&unit) {
  const BoundInputs bound = bind_inputs(unit.model, inputs);
  sizes_ = bound.sizes;
  items_.push_back({{Role::scratch, uint64_t(unit.generated.report.workspace_bytes), workspace_alignment}, {}});
  for (const Tensor& tensor : bound.tensors) {
    std::string bytes = pack(tensor);
    items_.push_back({{Role::input, bytes.size(), alignment_of(tensor.dtype())}, std::move(bytes)});
  }
  for (const Port& port : unit.model.outputs) {
    const uint64_t bytes = packed_bytes(port.type.dtype, element_count(port.type.shape).upper());
    items_.push_back({{Role::output, bytes, alignment_of(port.type.dtype)}, {}});
  }
}

std::vector<Tensor> Arguments::outputs(const std::vector<std::string_view>& written) const {
  std::vector<Tensor> tensors;
  size_t position = 1 + unit_->model.inputs.size();
  for (const Port& port : unit_->model.outputs) {
    tensors.push_back(unpack(written[position++], port.type.dtype, evaluate(port.type.shape, sizes_)));
  }
  return tensors;
}

} // namespace ingot::translator
