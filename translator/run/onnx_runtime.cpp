#include "run/onnx_runtime.hpp"

#include <cstdlib>

#include <dlfcn.h>
#include <onnxruntime/core/session/onnxruntime_c_api.h>

#include "import/outline.hpp"
#include "run/tensors.hpp"

namespace ingot::translator {
namespace {

/// The oldest that has all we call, so that older libraries serve too.
constexpr uint32_t api_version = 16;

const OrtApiBase* load_library() {
  const char* const chosen = std::getenv("INGOT_ONNXRUNTIME");
  void* const library = dlopen(chosen != nullptr ? chosen : "libonnxruntime.so.1", RTLD_NOW);
  void* const entry = library != nullptr ? dlsym(library, "OrtGetApiBase") : nullptr;
  if (entry == nullptr && chosen != nullptr) fail("cannot load $INGOT_ONNXRUNTIME: {}", dlerror());
  const OrtApiBase* const base = entry != nullptr ? reinterpret_cast<decltype(&OrtGetApiBase)>(entry)() : nullptr;
  return base != nullptr && base->GetApi(api_version) != nullptr ? base : nullptr;
}

const OrtApiBase* library() {
  static const OrtApiBase* const base = load_library();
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

Owned<OrtValue> to_value(const Tensor& tensor) {
  OrtAllocator* allocator = nullptr;
  check(api().GetAllocatorWithDefaultOptions(&allocator));
  auto value = create(api().ReleaseValue, api().CreateTensorAsOrtValue, allocator, tensor.sizes().data(),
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
  if (value != nullptr) check(api().IsTensor(value, &is_tensor));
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

Owned<OrtSession> open_session(const OrtEnv* environment, const Source& source,
                               const std::vector<std::string>& outputs) {
  const auto options = create(api().ReleaseSessionOptions, api().CreateSessionOptions);
  check(api().SetSessionGraphOptimizationLevel(options.get(), ORT_DISABLE_ALL));
  check(api().SetIntraOpNumThreads(options.get(), 1));
  const std::filesystem::path folder = std::filesystem::absolute(source.path).parent_path();
  check(api().AddSessionConfigEntry(options.get(), "session.model_external_initializers_file_folder_path",
                                    folder.c_str()));
  const std::string model = serialize_with_outputs(source, outputs);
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
  for (const auto& [name, tensor] : inputs) {
    input_names.push_back(name.c_str());
    input_values.push_back(owned.emplace_back(to_value(tensor)).get());
  }
  std::vector<const char*> output_names;
  output_names.reserve(outputs.size());
  for (const std::string& name : outputs) output_names.push_back(name.c_str());
  std::vector<OrtValue*> output_values(outputs.size());
  check(api().Run(session.get(), nullptr, input_names.data(), input_values.data(), inputs.size(), output_names.data(),
                  outputs.size(), output_values.data()));

  for (OrtValue* value : output_values) owned.emplace_back(value, api().ReleaseValue);
  NamedTensors results;
  for (size_t i = 0; i < outputs.size(); ++i) results[outputs[i]] = to_tensor(output_values[i]);
  return results;
}

} // namespace ingot::translator
