#define ORT_API_MANUAL_INIT
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include "models/engine.hpp"

namespace ingot::bench {
namespace {

Ort::Value to_value(const Input& input) {
  Ort::Value value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), input.shape.data(),
                                              input.shape.size(), ONNXTensorElementDataType(input.type));
  if (input.type != ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
    input.bytes.copy(static_cast<char*>(value.GetTensorMutableRawData()), input.bytes.size());
    return value;
  }
  const std::size_t count = value.GetTensorTypeAndShapeInfo().GetElementCount();
  for (std::size_t i = 0; i < count; ++i)
    value.FillStringTensorElement(&input.bytes[i * input.bytes.size() / count], i);
  return value;
}

Ort::SessionOptions session_options(const Job& job) {
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(ORT_ENABLE_ALL).SetIntraOpNumThreads(job.threads).SetInterOpNumThreads(1);
  for (const auto& [name, size] : job.dimensions) {
    Ort::ThrowOnError(Ort::GetApi().AddFreeDimensionOverrideByName(options, name.c_str(), size));
  }
  return options;
}

class OnnxRuntime : public Engine {
public:
  OnnxRuntime(const Job& job, std::string version)
      : version_(std::move(version)), environment_(ORT_LOGGING_LEVEL_FATAL, "bench"),
        session_(environment_, job.model.c_str(), session_options(job)) {
    environment_.DisableTelemetryEvents();
    for (const Input& input : job.inputs) {
      input_names_.push_back(input.name.c_str());
      inputs_.push_back(to_value(input));
    }
    for (const std::string& name : job.outputs) {
      output_names_.push_back(name.c_str());
      outputs_.emplace_back(nullptr);
    }
  }

  /// The first run allocates the outputs, and later ones write into them.
  void run(std::int64_t times) override {
    for (; times > 0; --times) {
      session_.Run(options_, input_names_.data(), inputs_.data(), inputs_.size(), output_names_.data(), outputs_.data(),
                   outputs_.size());
    }
  }

  std::string output(std::size_t index) override {
    const Ort::Value& value = outputs_[index];
    if (!value.IsTensor() ||
        value.GetTensorTypeAndShapeInfo().GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
      return "";
    }
    return {static_cast<const char*>(value.GetTensorRawData()), value.GetTensorSizeInBytes()};
  }

  std::string version() const override { return version_; }

private:
  std::string version_;
  Ort::Env environment_;
  Ort::Session session_;
  Ort::RunOptions options_;
  std::vector<const char*> input_names_;
  std::vector<const char*> output_names_;
  std::vector<Ort::Value> inputs_;
  std::vector<Ort::Value> outputs_;
};

} // namespace

std::unique_ptr<Engine> load_onnx_runtime(const Job& job, const std::string& library) {
  const OrtApiBase* const base = reinterpret_cast<decltype(&OrtGetApiBase)>(load_symbol(library, "OrtGetApiBase"))();
  Ort::InitApi(base->GetApi(ORT_API_VERSION));
  return std::make_unique<OnnxRuntime>(job, base->GetVersionString());
}

} // namespace ingot::bench
