#include "emit/weight_file.hpp"

#include <algorithm>
#include <cstring>
#include <regex>

#include "ingot/api/weight_file.hpp"

namespace ingot::translator {
namespace {

using ingot::detail::WeightFileHeader;
using ingot::detail::Xxh64;

/// Raise it when a kernel comes to read the same weights in another way, although its call is spelled as before.
constexpr int packing_revision = 1;

/// What the code does with the weights. Comments name ONNX nodes, which exporters number anew each time, and a later
/// release may lay out the lines or the workspace in another way.
std::string essence_of(std::string_view code) {
  static const std::regex incidental(R"(\(workspace, \d+\)| )");
  std::string kept;
  while (!code.empty()) {
    std::string_view line = code.substr(0, code.find('\n'));
    code.remove_prefix(std::min(line.size() + 1, code.size()));
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    if (!line.starts_with("//") && !line.starts_with("ingot_trace("))
      kept += std::regex_replace(std::string(line), incidental, "");
  }
  return kept;
}

std::string facts_of(const Port& port) {
  std::string facts = text("\n{} {}", port.name, to_string(port.type));
  if (port.quantization) facts += text(" {} {}", port.quantization->scale, port.quantization->zero_point);
  for (const std::optional<Tensor>& values : {port.initial, port.labels}) {
    if (values) facts.append(reinterpret_cast<const char*>(values->bytes()), values->byte_count());
  }
  return facts;
}

} // namespace

std::string port_facts(const Model& model) {
  std::string all;
  for (const Port& port : model.inputs) all += facts_of(port);
  for (const Port& port : model.outputs) all += facts_of(port);
  return all;
}

uint64_t weight_fingerprint(std::string_view code, const Model& model) {
  const std::string all = text("{}\n{}{}", packing_revision, essence_of(code), port_facts(model));
  return Xxh64::of(all.data(), all.size());
}

std::string weight_file(const Weights& weights, uint64_t fingerprint) {
  WeightFileHeader header{.fingerprint = fingerprint, .weight_bytes = uint64_t(weights.bytes())};
  std::string file = weights.image(sizeof header);
  header.checksum = Xxh64::of(file.data() + sizeof header, header.weight_bytes);
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

} // namespace ingot::translator
