#include <openvino/runtime/core.hpp>

#include "models/engine.hpp"

namespace ingot::bench {
namespace {

ov::InferRequest make_request(ov::Core& core, const Job& job, Precision precision) {
  const std::shared_ptr<ov::Model> model = core.read_model(job.model);
  std::map<std::string, ov::PartialShape> shapes;
  for (const Input& input : job.inputs) shapes[input.name] = ov::Shape(input.shape.begin(), input.shape.end());
  model->reshape(shapes);
  // Left alone, it pins the thread that the other engines run on.
  ov::AnyMap settings = {ov::hint::performance_mode(ov::hint::PerformanceMode::LATENCY),
                         ov::inference_num_threads(job.threads), ov::hint::enable_cpu_pinning(false),
                         ov::hint::enable_hyper_threading(true)};
  if (precision == Precision::float32) settings.insert(ov::hint::inference_precision(ov::element::f32));
  return core.compile_model(model, "CPU", settings).create_infer_request();
}

class OpenVino : public Engine {
public:
  OpenVino(const Job& job, Precision precision) : outputs_(job.outputs), request_(make_request(core_, job, precision)) {
    for (const Input& input : job.inputs) {
      ov::Tensor tensor = request_.get_tensor(input.name);
      if (tensor.get_element_type() == ov::element::string) throw std::runtime_error("an input holds strings");
      input.bytes.copy(static_cast<char*>(tensor.data()), tensor.get_byte_size());
    }
  }

  void run(std::int64_t times) override {
    for (; times > 0; --times) request_.infer();
  }

  std::string output(std::size_t index) override {
    const ov::Tensor tensor = request_.get_tensor(outputs_[index]);
    return {static_cast<const char*>(tensor.data()), tensor.get_byte_size()};
  }

  std::string version() const override {
    const std::string build = ov::get_openvino_version().buildNumber;
    return build.substr(0, build.find('-'));
  }

private:
  std::vector<std::string> outputs_;
  ov::Core core_;
  ov::InferRequest request_;
};

} // namespace

std::unique_ptr<Engine> load_openvino(const Job& job, Precision precision) {
  return std::make_unique<OpenVino>(job, precision);
}

} // namespace ingot::bench
