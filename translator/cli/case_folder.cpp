#include "cli/case_folder.hpp"

#include "cli/parser.hpp"
#include "report/json.hpp"
#include "support/files.hpp"

namespace ingot::cli {
namespace fs = std::filesystem;
namespace {

void apply_description(const Json& description, Case& subject, ModelFlags& model_flags) {
  Tolerance common{.relative = {}, .absolute = {}, .strict = true};
  if (description.contains("rtol")) common.relative = description["rtol"].get<double>();
  if (description.contains("mean_error")) common.mean = description["mean_error"].get<double>();
  subject.tolerances = {common};
  if (description.contains("atol")) {
    const Json& limits = description["atol"];
    subject.tolerances.assign(limits.size(), common);
    for (size_t i = 0; i < limits.size(); ++i) {
      subject.tolerances[i].absolute = (limits.is_array() ? limits[i] : limits).get<double>();
    }
  }
  const Precision asked = model_flags.options.precision;
  if (description.contains("options")) {
    parse_flags(description["options"].get<std::vector<std::string>>(), model_flags.flags());
  }
  // Tolerances suit bfloat16 only if the description gives both.
  const bool has_tolerance = description.contains("rtol") || description.contains("atol");
  if (model_flags.options.precision == Precision::bfloat16 && (asked == Precision::bfloat16 || !has_tolerance))
    subject.tolerances = {{}};
}

} // namespace

fs::path model_file(const fs::path& path) {
  if (!fs::is_directory(path)) return path;
  return path / (!fs::exists(path / "model.onnx") && fs::exists(path / "model.tflite") ? "model.tflite" : "model.onnx");
}

Case read_case(const fs::path& path, const CaseDefaults& defaults) {
  Case subject;
  subject.model = model_file(path);
  if (defaults.data.empty() && fs::is_directory(path)) {
    subject.data = data_set_folders(path);
    if (subject.data.empty() && has_numbered_data(path)) subject.data = {path};
  }
  for (const fs::path& folder : defaults.data) {
    const std::vector<fs::path> inner = data_set_folders(folder);
    if (inner.empty()) subject.data.push_back(folder);
    subject.data.insert(subject.data.end(), inner.begin(), inner.end());
  }

  ModelFlags model_flags = defaults.model_flags;
  fs::path description = path / "case.json";
  if (!subject.data.empty()) {
    const fs::path data = fs::weakly_canonical(fs::absolute(subject.data[0]));
    if (data.filename().string().starts_with("test_data_set_")) description = data.parent_path() / "case.json";
  }
  if (fs::exists(description)) {
    protect(description, "the description of the case");
    try {
      apply_description(Json::parse(read_file(description)), subject, model_flags);
    } catch (const std::exception& error) {
      fail("cannot use {}: {}", description.string(), error.what());
    }
  }
  for (Tolerance& tolerance : subject.tolerances) {
    if (defaults.tolerance.relative) tolerance.relative = defaults.tolerance.relative;
    if (defaults.tolerance.absolute) tolerance.absolute = defaults.tolerance.absolute;
  }
  subject.signature = model_flags.signature;
  subject.options = [model_flags](const Source& source) { return model_flags.options_for(source); };
  return subject;
}

} // namespace ingot::cli
