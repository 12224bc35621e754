// One way to run a model, loaded and given its inputs.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace ingot::bench {

struct Input {
  std::string name;
  int type; ///< As ONNX numbers them.
  std::vector<std::int64_t> shape;
  /// As at ingot's C ABI, where a string takes a fixed number of bytes.
  std::string bytes;
};

struct Job {
  std::string model;
  std::vector<Input> inputs;
  std::vector<std::string> outputs;
  /// Every engine is told the sizes of the named dimensions.
  std::map<std::string, std::int64_t> dimensions;
  int threads = 1;
};

class Engine {
public:
  virtual ~Engine() = default;
  virtual void run(std::int64_t times) = 0;
  /// Of the last run. Empty for one that is no tensor of numbers.
  virtual std::string output(std::size_t index) = 0;
  virtual std::string version() const { return ""; }
};

/// A parameter of a generated C function.
struct Argument {
  std::size_t bytes = 0;
  std::string initial;
  int output = -1;
  bool is_executor = false;
};

/// A shared library whose `int bench_entry(void* const*)` runs generated code.
std::unique_ptr<Engine> load_generated(const Job& job, const std::string& library, std::vector<Argument> arguments);
std::unique_ptr<Engine> load_onnx_runtime(const Job& job, const std::string& library);
/// Left to itself, OpenVINO computes in bfloat16 where the processor can.
enum class Precision : std::uint8_t { float32, its_own };
std::unique_ptr<Engine> load_openvino(const Job& job, Precision precision);
/// A program that speaks as mnn_worker.py does, and writes its outputs to the path `outputs` plus their numbers.
std::unique_ptr<Engine> load_worker(const std::vector<std::string>& command, const std::string& outputs);

std::string read_file(const std::string& path);
void* load_symbol(const std::string& library, const char* name);

} // namespace ingot::bench
