#include "ops/named_op.hpp"

#include <algorithm>

namespace ingot::translator {
namespace {

bool allows(Operation::Access access, const Layout& layout) {
  if (access == Operation::Access::any || layout.is_dense()) return true;
  return access == Operation::Access::unit_inner_stride && layout.has_unit_inner_stride();
}

struct Describe {
  std::string operator()(const Dim& size) const { return to_string(size); }
  std::string operator()(const Shape& sizes) const { return to_string(sizes); }
  std::string operator()(DType dtype) const { return std::string(to_string(dtype)); }
  template <class Plain> std::string operator()(Plain value) const { return text("{}", value); }
};

bool is_known(const Operation::Attribute& attribute) {
  if (const auto* size = std::get_if<Dim>(&attribute.value)) return size->is_constant();
  const auto* sizes = std::get_if<Shape>(&attribute.value);
  return sizes == nullptr || is_fixed(*sizes);
}

} // namespace

std::string NamedOp::attributes() const {
  std::vector<std::string> parts;
  for (const Operation::Attribute& attribute : operation.attributes)
    parts.push_back(text("{}={}", attribute.name, std::visit(Describe{}, attribute.value)));
  for (const Type& type : operation.results) parts.push_back(to_string(type));
  return join(parts, " ");
}

bool NamedOp::is(std::string_view attribute, std::string_view choice) const {
  return std::get<std::string_view>(
             std::ranges::find(operation.attributes, attribute, &Operation::Attribute::name)->value) == choice;
}

bool NamedOp::can_fold() const { return std::ranges::all_of(operation.attributes, is_known); }

bool NamedOp::accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return allows(operation.reads, layout);
}

bool NamedOp::accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const {
  return allows(operation.writes, layout);
}

Values add_operation(Operation operation, const Values& inputs) {
  return inputs.at(0).graph().add(NamedOp(std::move(operation)), inputs);
}

} // namespace ingot::translator
