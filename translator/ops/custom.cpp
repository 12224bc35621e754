#include "ops/custom.hpp"

#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {

std::string CustomCall::attributes() const {
  std::vector<std::string> parts;
  for (const Attribute& setting : settings) {
    const std::string_view bytes(reinterpret_cast<const char*>(setting.numbers.bytes()), setting.numbers.byte_count());
    parts.push_back(text("{:?}", setting.text ? *setting.text : bytes));
  }
  for (const Type& type : results) parts.push_back(to_string(type));
  return join(parts, " ");
}

void CustomCall::evaluate(Evaluation& /*evaluation*/) const {
  fail("the custom operator's function {} runs only in generated code, not in the translator", function);
}

} // namespace ingot::translator
