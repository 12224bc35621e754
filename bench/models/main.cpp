// Times several engines on one model, in turns: bench_models FOLDER [Google Benchmark's flags]
//
// FOLDER has job.json and the files that it names. It gets each engine's outputs as ENGINE.N, and in engines.json the
// peak, the versions, and why any engine cannot run the model.
#include <filesystem>
#include <fstream>
#include <thread>

#include <nlohmann/json.hpp>

#include "models/engine.hpp"
#include "peak.hpp"

namespace ingot::bench {

std::string read_file(const std::string& path) {
  std::string contents(std::filesystem::file_size(path), 0);
  std::ifstream(path, std::ios::binary).read(contents.data(), std::ssize(contents));
  return contents;
}

namespace {

using Json = nlohmann::json;

Job read_job(const Json& json) {
  Job job{json["model"], {}, json["outputs"], json["dimensions"], json["threads"]};
  for (const Json& input : json["inputs"]) {
    job.inputs.push_back({input["name"], input["type"], input["shape"], read_file(input["file"])});
  }
  return job;
}

std::unique_ptr<Engine> load(const Job& job, const Json& engine) {
  if (engine["name"] == "onnxruntime") return load_onnx_runtime(job, engine["library"]);
  if (engine["name"] == "openvino") return load_openvino(job, Precision::float32);
  if (engine["name"] == "openvino_default") return load_openvino(job, Precision::its_own);
  if (engine.contains("command")) return load_worker(engine["command"], engine["outputs"]);
  std::vector<Argument> arguments;
  for (const Json& argument : engine["arguments"]) {
    arguments.push_back({argument["bytes"], argument.contains("file") ? read_file(argument["file"]) : "",
                         argument.value("output", -1), argument.value("executor", false)});
  }
  return load_generated(job, engine["library"], std::move(arguments));
}

struct Contestant {
  std::string name;
  std::unique_ptr<Engine> engine;
  std::int64_t batch = 0;
  int batches = 0;
};

/// A batch is long enough that the clock's resolution does not count, and short enough to fit between interruptions.
void calibrate(Contestant& contestant) {
  using namespace std::chrono_literals;
  for (contestant.batch = 1;; contestant.batch *= 2) {
    const auto start = std::chrono::steady_clock::now();
    contestant.engine->run(contestant.batch);
    const auto elapsed = std::chrono::steady_clock::now() - start;
    contestant.batches = std::max(3, int(50ms / (elapsed + 1ns)));
    if (elapsed >= 500us) return;
  }
}

/// A turn is a warm-up, and then several batches, each of which Google Benchmark reports as a repetition.
void register_turn(const Contestant& contestant, int threads) {
  const auto warm = std::make_shared<bool>(false);
  const auto time_batch = [&contestant, warm, threads](benchmark::State& state) {
    if (!std::exchange(*warm, true)) {
      // The last engine's workers spin for a while before they sleep.
      if (threads > 1) std::this_thread::sleep_for(std::chrono::milliseconds(100));
      contestant.engine->run(contestant.batch);
    }
    while (state.KeepRunningBatch(contestant.batch)) contestant.engine->run(contestant.batch);
  };
  benchmark::RegisterBenchmark(contestant.name, time_batch)
      ->Iterations(contestant.batch)
      ->Repetitions(contestant.batches)
      ->UseRealTime();
}

void compete(const std::filesystem::path& folder) {
  const Json description = Json::parse(read_file(folder / "job.json"));
  const Job job = read_job(description);
  Json findings = {{"peak_flops", peak_flops()}, {"versions", Json::object()}, {"errors", Json::object()}};

  std::vector<Contestant> contestants;
  for (const Json& engine : description["engines"]) {
    Contestant contestant{engine["name"], nullptr};
    try {
      contestant.engine = load(job, engine);
      contestant.engine->run(2);
      calibrate(contestant);
      for (std::size_t i = 0; i < job.outputs.size(); ++i) {
        std::ofstream(folder / (contestant.name + "." + std::to_string(i)), std::ios::binary)
            << contestant.engine->output(i);
      }
      findings["versions"][contestant.name] = contestant.engine->version();
      contestants.push_back(std::move(contestant));
    } catch (const std::exception& error) {
      findings["errors"][contestant.name] = error.what();
    }
  }
  std::ofstream(folder / "engines.json") << findings.dump(1, ' ', false, Json::error_handler_t::replace);

  for (int round = 0; round < description["rounds"]; ++round) {
    for (const Contestant& contestant : contestants) register_turn(contestant, job.threads);
  }
  benchmark::RunSpecifiedBenchmarks();
}

} // namespace
} // namespace ingot::bench

int main(int count, char** words) {
  benchmark::Initialize(&count, words);
  if (count != 2) return std::fputs("usage: bench_models FOLDER\n", stderr), 2;
  ingot::bench::compete(words[1]);
}
