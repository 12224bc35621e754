#include "ops/kernel_call.hpp"

#include <algorithm>

namespace ingot::translator {
namespace {

bool allows(Kernel::Access access, const Layout& layout) {
  if (access == Kernel::Access::any || layout.is_dense()) return true;
  return access == Kernel::Access::unit_inner_stride && layout.has_unit_inner_stride();
}

struct Describe {
  std::string operator()(const Dim& size) const { return to_string(size); }
  std::string operator()(const Shape& sizes) const { return to_string(sizes); }
  std::string operator()(const Kernel::Code& code) const { return code.text; }
  template <class Number> std::string operator()(Number number) const { return text("{}", number); }
};

bool is_known(const Kernel::Setting& setting) {
  if (const auto* size = std::get_if<Dim>(&setting)) return size->is_constant();
  const auto* sizes = std::get_if<Shape>(&setting);
  return sizes == nullptr || is_fixed(*sizes);
}

} // namespace

std::string KernelCall::attributes() const {
  std::vector<std::string> parts;
  if (name() != kernel.name) parts.push_back(kernel.name.substr(name().size()));
  for (const Kernel::Setting& setting : kernel.settings) parts.push_back(std::visit(Describe{}, setting));
  for (const Type& type : kernel.results) parts.push_back(to_string(type));
  return join(parts, " ");
}

bool KernelCall::can_fold() const { return std::all_of(kernel.settings.begin(), kernel.settings.end(), is_known); }

bool KernelCall::accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return allows(kernel.reads, layout);
}

bool KernelCall::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return allows(kernel.writes, layout);
}

Values call_kernel(Kernel kernel, const Values& inputs) {
  return inputs.at(0).graph().add(KernelCall(std::move(kernel)), inputs);
}

} // namespace ingot::translator
