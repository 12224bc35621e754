#include "frontend/tflite/read.hpp"

#include "frontend/tflite/subgraph.hpp"

namespace ingot::translator {
namespace tflite {
namespace {

constexpr int64_t onnx_opset = 21;
constexpr int64_t onnx_ir_version = 10;

int64_t chosen_subgraph(const file::Model& model, const std::string& key) {
  std::vector<std::string> keys;
  for (const file::Signature* signature : items(model.signatures())) {
    const std::string own = text_of(signature->key());
    if (key.empty() ? model.signatures()->size() == 1 : own == key) return signature->subgraph();
    keys.push_back(quoted_name(own));
  }
  if (keys.empty() && key.empty()) return 0;
  if (keys.empty()) fail("it has no signatures; leave out --signature");
  if (key.empty()) fail("it has the signatures {}; choose one with --signature", join(keys));
  fail("it has no signature {}; give --signature one of {}", quoted_name(key), join(keys));
}

void declare_input(onnx::GraphProto& graph, const std::string& name, const file::Tensor& tensor) {
  auto& shape = *declare(*graph.add_input(), name, dtype_of(tensor)).mutable_shape();
  const Ints open = numbers(tensor.shape_signature());
  for (const int64_t size : numbers(tensor.shape())) {
    const auto axis = static_cast<size_t>(shape.dim_size());
    auto& dim = *shape.add_dim();
    if (axis >= open.size() || open[axis] >= 0) {
      dim.set_dim_value(size);
    } else if (axis == 0) {
      dim.set_dim_param("batch");
    }
  }
}

/// Adds a port for each end of each variable that the graph has used.
void add_variables(Conversion& conversion, Writer& writer, const Assignments& assigned, PortFacts& ports) {
  onnx::GraphProto& graph = writer.graph();
  for (const auto& [key, variable] : conversion.variables) {
    if (!variable.is_used) continue;
    const Tensor& initial = variable.initial;
    auto& shape = *declare(*graph.add_input(), variable.input.name, initial.dtype()).mutable_shape();
    for (const int64_t size : initial.sizes()) shape.add_dim()->set_dim_value(size);
    if (bytes_of(initial).find_first_not_of('\0') != std::string_view::npos) writer.initialize(variable.input, initial);
    const Ref next = writer.named(assigned.contains(key) ? assigned.at(key) : variable.input,
                                  conversion.names.unique(variable.input.name + "_next"));
    declare(*graph.add_output(), next.name, initial.dtype());
    ports.variables.push_back({next.name, variable.input.name});
  }
}

TfliteModel convert(const file::Model& model, std::string_view bytes, const std::string& signature) {
  auto proto = std::make_shared<onnx::ModelProto>();
  proto->set_ir_version(onnx_ir_version);
  proto->set_doc_string(text_of(model.description()));
  proto->add_opset_import()->set_version(onnx_opset);
  onnx::OperatorSetIdProto& custom = *proto->add_opset_import();
  custom.set_domain(custom_domain);
  custom.set_version(1);
  onnx::GraphProto& graph = *proto->mutable_graph();
  graph.set_name("main");

  Conversion conversion{model, bytes};
  Writer writer(graph, conversion.names);
  Assignments assigned;
  Subgraph main(conversion, writer, chosen_subgraph(model, signature), assigned);
  PortFacts ports;
  const auto note_scale = [&](const std::string& name, const file::Tensor& tensor) {
    if (const std::optional<Scales> scales = scales_of(tensor); scales && scales->factors.size() == 1)
      ports.scales[name] = {static_cast<float>(scales->factors[0]), static_cast<int32_t>(scales->zeros[0])};
  };

  Refs inputs;
  for (const int64_t index : numbers(main.table().inputs())) {
    inputs.push_back({main.name_of(index, text("input_{}", inputs.size()))});
    declare_input(graph, inputs.back().name, main.tensor(index));
    note_scale(inputs.back().name, main.tensor(index));
  }
  const Ints outputs = numbers(main.table().outputs());
  for (size_t i = 0; i < outputs.size(); ++i) main.name_of(outputs[i], text("output_{}", i));
  const Refs results = main.run(inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const bool is_port =
        std::ranges::count(inputs, results[i]) > 0 || std::ranges::count(std::span(results).first(i), results[i]) > 0;
    const Ref result = is_port ? writer.named(results[i], conversion.names.unique(results[i].name)) : results[i];
    declare(*graph.add_output(), result.name, dtype_of(main.tensor(outputs[i])));
    note_scale(result.name, main.tensor(outputs[i]));
  }
  add_variables(conversion, writer, assigned, ports);
  return {std::move(proto), std::move(ports)};
}

} // namespace
} // namespace tflite

bool is_tflite(std::string_view bytes) {
  return bytes.size() >= 8 && tflite_file::ModelBufferHasIdentifier(bytes.data());
}

TfliteModel read_tflite(std::string_view bytes, const std::string& signature) {
  const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), size);
  if (!tflite_file::VerifyModelBuffer(verifier)) fail("it is cut short or damaged; copy or convert it again");
  const tflite_file::Model& model = *tflite_file::GetModel(bytes.data());
  constexpr uint32_t format_version = 3;
  if (model.version() != format_version)
    fail("it has version {} of the TFLite format, and only {} is known", model.version(), format_version);
  for (const tflite_file::Metadata* entry : tflite::items(model.metadata())) {
    if (tflite::text_of(entry->name()) == "COMPRESSION_METADATA")
      fail("its weights are compressed for TFLite Micro; translate the file from before that step");
  }
  return tflite::convert(model, bytes, signature);
}

} // namespace ingot::translator
