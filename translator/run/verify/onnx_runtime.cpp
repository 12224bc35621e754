#include "run/verify/onnx_runtime.hpp"

#include <cstdlib>

#include <onnxruntime/core/session/onnxruntime_c_api.h>

#include "frontend/onnx/file/outline.hpp"
#include "frontend/onnx/file/reference_model.hpp"
#include "run/data/tensors.hpp"
#include "support/system.hpp"

namespace ingot::translator {
namespace {

/// The oldest that has all we call, so that older libraries serve too.
constexpr uint32_t api_version = 16;

const OrtApiBase* load_runtime() {
  const char* const chosen = std::getenv("INGOT_ONNXRUNTIME");
  void* entry = nullptr;
  try {
    // It stays loaded until the process ends, since its own threads and destructors do too.
    static const auto* const runtime =
        new SharedLibrary(load_library(chosen != nullptr ? chosen : library_name("onnxruntime", 1)));
    entry = find_symbol(*runtime, "OrtGetApiBase");
    if (entry == nullptr) fail("it has no OrtGetApiBase");
  } catch (const Error& error) {
    if (chosen != nullptr) fail("cannot load $INGOT_ONNXRUNTIME: {}", error.what());
  }
  const OrtApiBase* const base = entry != nullptr ? reinterpret_cast<decltype(&OrtGetApiBase)>(entry)() : nullptr;
  return base != nullptr && base->GetApi(api_version) != nullptr ? base : nullptr;
}

const OrtApiBase* library() {
  static const OrtApiBase* const base = load_runtime();
  return base;
}

const OrtApi& api() { return *library()->GetApi(api_version); }

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const std::string message = api().GetErrorMessage(status);
  api().ReleaseStatus(status);
  fail("ONNX Runtime says: {}", message.substr(0, message.find_last_not_of('\n') + 1));
}

template <class T> using Owned = std::unique_ptr<T, void (*)(T*)>;

/// Calls a function whose last parameter receives a new object.
template <class T, class Create, class... Arguments>
Owned<T> create(void (*release)(T*), Create function, Arguments... arguments) {
  T* object = nullptr;
  check(function(arguments..., &object));
  return {object, release};
}

OrtAllocator* allocator() {
  OrtAllocator* shared = nullptr;
  check(api().GetAllocatorWithDefaultOptions(&shared));
  return shared;
}

Owned<OrtValue> to_value(const Tensor& tensor) {
  auto value = create(api().ReleaseValue, api().CreateTensorAsOrtValue, allocator(), tensor.sizes().data(),
                      tensor.sizes().size(), ONNXTensorElementDataType(tensor.dtype()));
  if (tensor.dtype() == DType::string) {
    for (int64_t i = 0; i < tensor.count(); ++i) {
      check(api().FillStringTensorElement(value.get(), std::string(tensor.string(i)).c_str(), i));
    }
    return value;
  }
  void* data = nullptr;
  check(api().GetTensorMutableData(value.get(), &data));
  pack(tensor).copy(static_cast<char*>(data), std::string::npos);
  return value;
}

Tensor to_tensor(OrtValue* value) {
  int is_tensor = 0;
  check(api().IsTensor(value, &is_tensor));
  if (is_tensor == 0) fail("an output of ONNX Runtime is not a tensor");
  const auto type = create(api().ReleaseTensorTypeAndShapeInfo, api().GetTensorTypeAndShape, value);
  ONNXTensorElementDataType element{};
  size_t rank = 0;
  check(api().GetTensorElementType(type.get(), &element));
  check(api().GetDimensionsCount(type.get(), &rank));
  Ints sizes(rank);
  check(api().GetDimensions(type.get(), sizes.data(), rank));

  Tensor tensor(DType(element), sizes);
  if (tensor.dtype() != DType::string) {
    void* data = nullptr;
    check(api().GetTensorMutableData(value, &data));
    const size_t bytes = packed_bytes(tensor.dtype(), tensor.count());
    return unpack({static_cast<const char*>(data), bytes}, tensor.dtype(), sizes);
  }
  for (int64_t i = 0; i < tensor.count(); ++i) {
    size_t length = 0;
    check(api().GetStringTensorElementLength(value, i, &length));
    std::string characters(length, 0);
    check(api().GetStringTensorElement(value, length, i, characters.data()));
    tensor.set_string(i, characters);
  }
  return tensor;
}

/// Null for an input that has no data, or is absent. The tensors of a sequence go to `parts`.
Owned<OrtValue> input_value(const std::string& name, const NamedTensors& inputs, std::vector<Owned<OrtValue>>& parts) {
  if (inputs.contains(name)) return to_value(inputs.at(name));
  if (!inputs.contains(length_key(name))) return {nullptr, api().ReleaseValue};
  std::vector<const OrtValue*> elements(inputs.at(length_key(name)).integer(0));
  for (int64_t i = 0; i < std::ssize(elements); ++i)
    elements[i] = parts.emplace_back(to_value(inputs.at(element_key(name, i)))).get();
  return create(api().ReleaseValue, api().CreateValue, elements.data(), elements.size(), ONNX_TYPE_SEQUENCE);
}

void add_output(const std::string& name, OrtValue* value, NamedTensors& outputs) {
  int is_present = 0;
  if (value != nullptr) check(api().HasValue(value, &is_present));
  if (is_present == 0) {
    outputs[presence_key(name)] = Tensor::scalar(0, DType::boolean);
    return;
  }
  ONNXType kind{};
  check(api().GetValueType(value, &kind));
  if (kind != ONNX_TYPE_SEQUENCE) {
    outputs[name] = to_tensor(value);
    return;
  }
  size_t length = 0;
  check(api().GetValueCount(value, &length));
  outputs[length_key(name)] = Tensor::scalar(double(length), DType::i64);
  for (int i = 0; i < int(length); ++i)
    outputs[element_key(name, i)] = to_tensor(create(api().ReleaseValue, api().GetValue, value, i, allocator()).get());
}

Owned<OrtSession> open_session(const OrtEnv* environment, const Source& source,
                               const std::vector<std::string>& outputs) {
  const auto options = create(api().ReleaseSessionOptions, api().CreateSessionOptions);
  check(api().SetSessionGraphOptimizationLevel(options.get(), ORT_DISABLE_ALL));
  check(api().SetIntraOpNumThreads(options.get(), 1));
  const std::string root =
      std::filesystem::weakly_canonical(std::filesystem::current_path() / source.path).root_path().string();
  check(
      api().AddSessionConfigEntry(options.get(), "session.model_external_initializers_file_folder_path", root.c_str()));
  const std::string model = serialize_for_reference(source, outputs);
  return create(api().ReleaseSession, api().CreateSessionFromArray, environment, model.data(), model.size(),
                options.get());
}

} // namespace

std::optional<std::string> onnx_runtime_version() {
  if (library() == nullptr) return std::nullopt;
  return library()->GetVersionString();
}

NamedTensors run_onnx_runtime(const Source& source, const NamedTensors& inputs,
                              const std::vector<std::string>& outputs) {
  if (library() == nullptr) fail("ONNX Runtime is not installed; set INGOT_ONNXRUNTIME to the path of its library");
  const auto environment = create(api().ReleaseEnv, api().CreateEnv, ORT_LOGGING_LEVEL_FATAL, "ingot");
  check(api().DisableTelemetryEvents(environment.get()));
  const auto session = open_session(environment.get(), source, outputs);

  std::vector<Owned<OrtValue>> owned;
  std::vector<const char*> input_names;
  std::vector<const OrtValue*> input_values;
  const std::vector<std::string> names = all_input_names(source);
  for (const std::string& name : names) {
    Owned<OrtValue> value = input_value(name, inputs, owned);
    if (!value) continue;
    input_names.push_back(name.c_str());
    input_values.push_back(owned.emplace_back(std::move(value)).get());
  }
  std::vector<const char*> output_names;
  output_names.reserve(outputs.size());
  for (const std::string& name : outputs) output_names.push_back(name.c_str());
  std::vector<OrtValue*> output_values(outputs.size());
  check(api().Run(session.get(), nullptr, input_names.data(), input_values.data(), input_values.size(),
                  output_names.data(), outputs.size(), output_values.data()));

  for (OrtValue* value : output_values) owned.emplace_back(value, api().ReleaseValue);
  NamedTensors results;
  for (size_t i = 0; i < outputs.size(); ++i) add_output(outputs[i], output_values[i], results);
  return results;
}

} // namespace ingot::translator
