// Refuses what a rule has left unread, since it may change what the node means.
#include <algorithm>
#include <array>

#include "frontend/onnx/scope.hpp"

namespace ingot::translator {
namespace {

using Attribute = onnx::AttributeProto;

/// What cannot matter, whichever operator has it.
constexpr std::array<std::string_view, 9> harmless{
    // Hints for a runtime.
    "consumed_inputs", "chunk_size", "nodes_hitrates", "nodes_hitrates_as_tensor",
    // Early opsets asked for what later ones always do.
    "broadcast", "output_sequence",
    // The precision of intermediate results, which is that of the operands and at least float32.
    "precision", "softmax_precision", "stash_type"};

bool is_harmless(const std::string& name) {
  // ONNX leaves names with two leading underscores to the notes of tools.
  return std::ranges::count(harmless, name) > 0 || name.starts_with("__");
}

bool have_same_value(const Attribute& a, const Attribute& b) {
  const auto value = [](Attribute attribute) {
    attribute.clear_name();
    attribute.clear_doc_string();
    // Some writers leave out a field that is zero.
    if (attribute.i() == 0) attribute.clear_i();
    if (attribute.f() == 0) attribute.clear_f();
    if (attribute.s().empty()) attribute.clear_s();
    return attribute.SerializeAsString();
  };
  return value(a) == value(b);
}

bool is_empty_list(const Attribute& attribute) {
  const Attribute::AttributeType type = attribute.type();
  return (type == Attribute::INTS || type == Attribute::FLOATS || type == Attribute::STRINGS) &&
         attribute.ints().empty() && attribute.floats().empty() && attribute.strings().empty();
}

/// Whether the node would mean the same without the attribute.
bool says_nothing(const Call& call, const Attribute& attribute) {
  const Attribute* fallback = default_attribute(call, attribute.name());
  return fallback != nullptr ? have_same_value(attribute, *fallback) : is_empty_list(attribute);
}

} // namespace

void Call::refuse_unread(std::string_view cure) const {
  std::map<std::string_view, const Attribute*> seen;
  for (const Attribute& each : node_.attribute()) {
    const std::string& name = each.name();
    if (const auto [first, is_new] = seen.emplace(name, &each); !is_new && !have_same_value(*first->second, each))
      fail("it has two values for the attribute {}; remove one", quoted_name(name));
    if (!read_attributes_.contains(name) && !is_harmless(name) && !says_nothing(*this, each))
      fail("its attribute {} is not understood here, and may change the result; {}", quoted_name(name), cure);
  }
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (has_input(index) && !read_inputs_.contains(index)) {
      fail("its input number {}, {}, is not understood here, and may change the result; {}", index,
           quoted_name(node_.input(static_cast<int>(index))), cure);
    }
  }
}

} // namespace ingot::translator
