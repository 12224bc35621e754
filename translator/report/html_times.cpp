// Reads back what `bench --json` printed.
#include "report/html.hpp"
#include "report/json.hpp"
#include "support/files.hpp"

namespace ingot::translator {

Times read_times(const std::filesystem::path& file, const Report& report) {
  Times times;
  bool matches = true;
  try {
    const Json json = Json::parse(read_file(file));
    times.best_seconds = json.at("best_seconds").get<double>();
    for (const Json& layer : json.at("layers")) {
      const size_t i = times.layer_seconds.size();
      matches = matches && i < report.layers.size() && layer.at("kernel") == report.layers[i].kernel &&
                layer.at("multiply_adds") == report.layers[i].multiply_adds;
      times.layer_seconds.push_back(layer.at("seconds").get<double>());
      times.layer_multiply_adds.push_back(layer.value("timed_multiply_adds", layer.at("multiply_adds")).get<int64_t>());
    }
  } catch (const Json::exception&) {
    fail("--times: {} is not what `ingot bench --json` prints", file.string());
  }
  if (!matches || times.layer_seconds.size() != report.layers.size()) {
    fail("--times: {} has other layers; give `ingot bench` the same model and options", file.string());
  }
  return times;
}

} // namespace ingot::translator
