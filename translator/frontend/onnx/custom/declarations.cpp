#include "frontend/onnx/custom/declarations.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "frontend/onnx/custom/signature.hpp"
#include "ops/custom.hpp"
#include "support/files.hpp"

namespace ingot::translator {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

struct DeclaredAttribute {
  std::string name;
  std::string type;
  std::optional<CustomCall::Attribute> fallback{};
};

struct DeclaredOperator {
  std::string file;
  std::string function;
  std::string header;
  Words inputs;
  Words outputs;
  std::vector<DeclaredAttribute> attributes{};
  std::optional<std::string> scratch{};
};

void require_keys(const Json& object, const Words& needed, const Words& optional) {
  if (!object.is_object()) fail("expected an object with the keys {}", join(needed));
  for (const std::string& key : needed) {
    if (!object.contains(key)) fail("an entry lacks \"{}\"", key);
  }
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::count(needed, key) + std::ranges::count(optional, key) == 0)
      fail("the key {} is none of {}, {}", quoted_name(key), join(needed), join(optional));
  }
}

/// Text that goes into generated code as it is.
std::string code_text(const Json& entry, const char* key, std::string_view punctuation) {
  std::string word = entry.at(key);
  const auto is_allowed = [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || punctuation.find(letter) != std::string::npos;
  };
  if (word.empty() || !std::ranges::all_of(word, is_allowed))
    fail("the {} {} may have only letters, digits and {}", key, quoted_name(word), punctuation);
  return word;
}

CustomCall::Attribute attribute_of(const std::string& type, const Json& value) {
  if (type == "string") return {.text = value.get<std::string>()};
  if (type == "int") return {.numbers = Tensor::of_integers({value.get<int64_t>()}), .by_value = true};
  if (type == "float") return {.numbers = Tensor::of_reals({value.get<double>()}), .by_value = true};
  if (type == "ints") return {.numbers = Tensor::of_integers(value.get<Ints>())};
  if (type == "floats") return {.numbers = Tensor::of_reals(value.get<std::vector<double>>())};
  fail("an attribute of the type {} cannot have a default", type);
}

CustomCall::Attribute attribute_of(const Call& c, const DeclaredAttribute& declared) {
  const auto& [name, type, fallback] = declared;
  if (fallback && !c.has(name)) return *fallback;
  if (type == "tensor") return {.numbers = c.tensor(name)};
  return attribute_of(type, type == "string"  ? Json(c.string(name))
                            : type == "int"   ? Json(c.integer(name))
                            : type == "float" ? Json(c.real(name))
                            : type == "ints"  ? Json(c.integers(name))
                                              : Json(c.reals(name)));
}

DeclaredAttribute read_attribute(const Json& entry) {
  require_keys(entry, {"name", "type"}, {"default"});
  DeclaredAttribute attribute{entry.at("name"), entry.at("type")};
  const Words types{"int", "float", "string", "ints", "floats", "tensor"};
  if (std::ranges::count(types, attribute.type) == 0)
    fail("the attribute type {} is none of {}", quoted_name(attribute.type), join(types));
  if (entry.contains("default")) attribute.fallback = attribute_of(attribute.type, entry.at("default"));
  return attribute;
}

DeclaredOperator read_operator(const std::string& file, const Json& entry) {
  require_keys(entry, {"name", "function", "header", "inputs", "outputs"}, {"domain", "attributes", "scratch_bytes"});
  DeclaredOperator declared{file, code_text(entry, "function", "_:"), code_text(entry, "header", "_-+./"),
                            entry.at("inputs"), entry.at("outputs")};
  if (declared.function.starts_with("::")) declared.function.erase(0, 2);
  for (const Json& attribute : entry.value("attributes", Json::array()))
    declared.attributes.push_back(read_attribute(attribute));
  if (const auto bytes = entry.find("scratch_bytes"); bytes != entry.end() && !bytes->is_null())
    declared.scratch = bytes->is_number() ? std::to_string(bytes->get<int64_t>()) : bytes->get<std::string>();
  return declared;
}

Values call_function(const Call& c, const DeclaredOperator& declared) {
  const Values inputs = c.inputs();
  if (inputs.size() != declared.inputs.size()) fail("it has {} inputs, not {}", inputs.size(), declared.inputs.size());
  CustomCall call;
  call.function = declared.function;
  call.header = declared.header;
  OperatorSignature signature(c.graph());
  for (const DeclaredAttribute& attribute : declared.attributes) {
    call.settings.push_back(attribute_of(c, attribute));
    if (attribute.type == "int") signature.define(attribute.name, call.settings.back().numbers.integer(0));
  }
  for (size_t i = 0; i < inputs.size(); ++i) signature.match(declared.inputs[i], inputs[i].type());
  for (const std::string& output : declared.outputs) call.results.push_back(signature.type(output));
  if (declared.scratch) call.scratch = std::max<int64_t>(signature.size(*declared.scratch).upper(), 0);
  return c.graph().add(std::move(call), inputs);
}

void add_rules(CustomRules& rules, const std::string& file, const std::string& contents) {
  const Json root = Json::parse(contents);
  require_keys(root, {"operators"}, {});
  for (const Json& entry : root.at("operators")) {
    const auto rule = [declared = read_operator(file, entry)](Call& c) {
      try {
        return call_function(c, declared);
      } catch (const Error& error) {
        fail("as {} declares it, {}", declared.file, error.what());
      }
    };
    const std::string domain = entry.value("domain", "");
    const std::string name = entry.at("name");
    if (!rules.try_emplace({domain == "ai.onnx" ? "" : domain, name}, rule).second)
      fail("the operator {} is declared twice", quoted_name(name));
  }
}

} // namespace

CustomRules read_custom_operators(const std::vector<std::string>& files) {
  CustomRules rules;
  for (const std::string& file : files) {
    const std::string contents = read_file(file);
    try {
      add_rules(rules, file, contents);
    } catch (const std::exception& error) {
      fail("{}: {}", file, error.what());
    }
  }
  return rules;
}

std::vector<std::filesystem::path> custom_operator_headers(const std::filesystem::path& file) {
  read_custom_operators({file.string()}); // Refuses a malformed file.
  const Json root = Json::parse(read_file(file));
  std::vector<std::filesystem::path> headers;
  for (const Json& entry : root.at("operators"))
    headers.push_back(file.parent_path() / entry.at("header").get<std::string>());
  return headers;
}

} // namespace ingot::translator
