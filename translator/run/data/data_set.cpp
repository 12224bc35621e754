#include "run/data/data_set.hpp"

#include <algorithm>
#include <set>

#include "run/data/npy.hpp"
#include "run/data/tensors.hpp"
#include "support/files.hpp"

namespace ingot::translator {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view data_set_prefix = "test_data_set_";

std::optional<fs::path> find_tensor_file(const fs::path& folder, const std::string& stem) {
  if (stem.find('/') != std::string::npos) return std::nullopt;
  std::error_code too_long;
  for (const char* const extension : {".pb", ".npy"}) {
    if (fs::is_regular_file(folder / (stem + extension), too_long)) return folder / (stem + extension);
  }
  return std::nullopt;
}

/// The .pb and .npy files of a folder and archives of them, in order.
std::set<fs::path> tensor_files_in(const fs::path& folder) {
  std::set<fs::path> files;
  std::error_code no_folder;
  for (const fs::path& file : fs::directory_iterator(folder, no_folder)) {
    const bool is_hidden = file.filename().string().starts_with('.');
    if (!is_hidden && (file.extension() == ".pb" || file.extension() == ".npy" || file.extension() == ".npz"))
      files.insert(file);
  }
  return files;
}

struct TensorFile {
  Declaration declared;
  fs::path path;
};

std::vector<TensorFile> find_files(const fs::path& folder, const std::string& role,
                                   const std::vector<Declaration>& numbered, const std::vector<Declaration>& others) {
  // Keras calls a first input "input_1", so the numbers count only if they start at zero.
  const bool by_number = find_tensor_file(folder, role + "_0").has_value();
  std::vector<TensorFile> files;
  std::set<std::string> found;
  const auto add = [&](const Declaration& declared, const std::string& stem) {
    const auto file = find_tensor_file(folder, stem);
    if (file && found.insert(declared.name).second) files.push_back({declared, *file});
  };
  for (size_t i = 0; i < numbered.size(); ++i) add(numbered[i], by_number ? text("{}_{}", role, i) : numbered[i].name);
  for (const Declaration& declared : others) add(declared, declared.name);
  return files;
}

void refuse_extra_file(const fs::path& folder, const std::string& role, const std::vector<Declaration>& numbered) {
  const auto extra = find_tensor_file(folder, text("{}_{}", role, numbered.size()));
  if (extra && std::ranges::count(numbered, extra->stem().string(), &Declaration::name) == 0)
    fail("{} is one file too many: the model has {} {}s", extra->string(), numbered.size(), role);
}

enum class FileRole : uint8_t { input, expected_output };

/// An expected output's type is part of what is checked, unless NumPy chose it.
NamedTensors read_tensors(const std::vector<TensorFile>& files, const Source& source, FileRole role) {
  NamedTensors tensors;
  for (const auto& [declared, file] : files) {
    protect(file, role == FileRole::input ? "an input" : "an expected output");
    auto parts =
        file.extension() == ".pb" ? parse_container_proto(source, declared.name, read_file(file)) : std::nullopt;
    if (parts) {
      tensors.merge(*parts);
      continue;
    }
    const bool converts = role == FileRole::input || file.extension() == ".npy";
    tensors.emplace(declared.name, read_tensor(file, converts ? declared.dtype : std::nullopt));
  }
  return tensors;
}

std::vector<Declaration> declarations_of(const std::vector<std::string>& names, const std::vector<Declaration>& known) {
  std::vector<Declaration> declarations;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(known, name, &Declaration::name);
    declarations.push_back(found != known.end() ? *found : Declaration{name, {}, {}});
  }
  return declarations;
}

std::vector<TensorFile> input_files(const fs::path& folder, const Source& source, const Options& options) {
  return find_files(folder, "input", numbered_inputs(source, options), declared_inputs(source));
}

std::vector<TensorFile> output_files(const fs::path& folder, const Source& source, const Options& options) {
  const std::vector<Declaration> outputs = declared_outputs(source);
  return find_files(folder, "output", outputs, declarations_of(options.outputs, outputs));
}

/// A note for each file that is not read. Fails for one that may be meant as an expected output.
std::vector<std::string> review_unread_files(const fs::path& folder, const Source& source, const Options& options) {
  const std::vector<TensorFile> outputs = output_files(folder, source, options);
  std::set<fs::path> unread = tensor_files_in(folder);
  for (const auto& files : {input_files(folder, source, options), outputs}) {
    for (const TensorFile& file : files) unread.erase(file.path);
  }
  std::vector<std::string> notes;
  for (const fs::path& file : unread) {
    const std::string stem = file.stem().string();
    if (is_protected(file)) continue; // An option names it.
    // `run` writes output_0.npy beside output_0.pb.
    const bool is_twin = std::ranges::any_of(outputs, [&](const TensorFile& read) { return read.path.stem() == stem; });
    const bool is_output = stem.starts_with("output") || stem.starts_with("expected") ||
                           std::ranges::count(declared_outputs(source), stem, &Declaration::name) > 0;
    if (!is_twin && (is_output || (outputs.empty() && !stem.starts_with("input")))) {
      fail(
          "{} would not be compared with anything. Expected outputs are output_0, output_1 and so on, or else all have "
          "the names of the model's outputs, as .pb or .npy; rename this file, or move it away",
          file.string());
    }
    notes.push_back(text("{} is not used", file.string()));
  }
  return notes;
}

/// The length, and then the range of each extent over the elements.
std::vector<ExtentChoice> sequence_extents(const std::string& name, const NamedTensors& inputs) {
  const int64_t length = inputs.at(length_key(name)).integer(0);
  std::vector<SizeRange> ranges = {{0, length}};
  for (int64_t i = 0; i < length; ++i) {
    size_t axis = 1;
    for (const int64_t size : inputs.at(element_key(name, i)).sizes()) {
      if (axis == ranges.size()) ranges.push_back({size, size});
      ranges[axis] = {std::min(ranges[axis].lower, size), std::max(ranges[axis].upper, size)};
      ++axis;
    }
  }
  std::vector<ExtentChoice> extents;
  extents.reserve(ranges.size());
  for (const SizeRange range : ranges) extents.push_back({.range = range});
  return extents;
}

} // namespace

Tensor read_tensor(const fs::path& path, std::optional<DType> dtype) {
  const std::string contents = read_file(path);
  protect(path, "an input");
  try {
    if (contents.starts_with("PK")) fail("it is an archive; save each array by itself with numpy.save");
    const Tensor tensor = is_npy(contents) ? parse_npy(contents) : parse_tensor_proto(contents);
    return dtype ? convert(tensor, *dtype) : tensor;
  } catch (const Error& error) {
    fail("cannot use {}: {}", path.string(), error.what());
  }
}

std::vector<Declaration> numbered_inputs(const Source& source, const Options& options) {
  return options.inputs.empty() ? declared_inputs(source) : declarations_of(options.inputs, declared_inputs(source));
}

NamedTensors read_inputs_in(const fs::path& folder, const Source& source, const Options& options) {
  if (!fs::is_directory(folder)) fail("there is no folder {}", folder.string());
  refuse_extra_file(folder, "input", numbered_inputs(source, options));
  return read_tensors(input_files(folder, source, options), source, FileRole::input);
}

DataSet read_data_set(const fs::path& folder, const Source& source, const Options& options) {
  NamedTensors inputs = read_inputs_in(folder, source, options);
  refuse_extra_file(folder, "output", declared_outputs(source));
  return {std::move(inputs), read_tensors(output_files(folder, source, options), source, FileRole::expected_output),
          review_unread_files(folder, source, options)};
}

bool has_numbered_data(const fs::path& folder) {
  return find_tensor_file(folder, "input_0") || find_tensor_file(folder, "output_0");
}

void protect_expected_outputs(const fs::path& folder) {
  const fs::path real = fs::weakly_canonical(fs::absolute(folder));
  if (!find_tensor_file(real, "input_0") && !real.filename().string().starts_with(data_set_prefix)) return;
  for (const fs::path& file : tensor_files_in(real)) {
    if (file.filename().string().starts_with("output_")) protect(file, "an expected output of its data folder");
  }
}

void protect_foreign_outputs(const fs::path& folder, const Source& source, const Options& options) {
  const std::vector<Declaration> outputs = declared_outputs(source);
  for (const fs::path& file : tensor_files_in(fs::weakly_canonical(fs::absolute(folder)))) {
    const std::string stem = file.stem().string();
    const bool is_output = stem.starts_with("output_") || std::ranges::count(outputs, stem, &Declaration::name) > 0 ||
                           std::ranges::count(options.outputs, stem) > 0;
    if (is_output && fs::is_regular_file(file) && !is_own_npy(read_file(file)))
      protect(file, "not a result of `ingot run`, so it may be an expected output");
  }
}

std::vector<fs::path> expected_output_files(const fs::path& folder, const Source& source, const Options& options) {
  std::vector<fs::path> paths;
  for (const TensorFile& file : output_files(folder, source, options)) paths.push_back(file.path);
  return paths;
}

std::vector<fs::path> data_set_folders(const fs::path& folder) {
  std::vector<fs::path> folders;
  std::error_code no_folder;
  for (const fs::path& each : fs::directory_iterator(folder, no_folder)) {
    if (each.filename().string().starts_with(data_set_prefix) && fs::is_directory(each)) folders.push_back(each);
  }
  // Shorter numbers are smaller.
  std::ranges::sort(folders, {}, [](const fs::path& each) { return std::pair(each.native().size(), each); });
  return folders;
}

Options with_shapes_of(const NamedTensors& inputs, const Source& source, Options options) {
  std::vector<Declaration> declarations = declared_inputs(source);
  for (const Declaration& cut : declarations_of(options.inputs, declarations)) declarations.push_back(cut);
  for (const Declaration& input : declarations) {
    const auto& [name, declared] = std::tie(input.name, input.shape);
    if (options.shapes.contains(name) || options.constants.contains(name)) continue;
    if (inputs.contains(length_key(name))) options.shapes[name] = sequence_extents(name, inputs);
    if (!inputs.contains(name)) continue;
    const Tensor& tensor = inputs.at(name);
    if (declared && std::ssize(*declared) != tensor.rank()) continue; // bind_inputs() has the better message.

    std::vector<ExtentChoice> extents;
    bool is_open = !declared;
    for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
      const DeclaredExtent extent = declared ? (*declared)[axis] : DeclaredExtent{};
      const bool is_time = options.stream && options.stream->dimension == extent.name;
      if (!extent.size && (is_time || options.dims.contains(extent.name))) {
        extents.push_back({.name = extent.name});
      } else {
        const int64_t size = extent.size.value_or(tensor.sizes()[axis]);
        extents.push_back({.range = SizeRange{size, size}});
        is_open = is_open || !extent.size;
      }
    }
    if (is_open) options.shapes[name] = extents;
  }
  return options;
}

Model import_binding_constants(const Source& source, const NamedTensors& inputs, Options& options) {
  while (true) {
    try {
      return import_model(source, options);
    } catch (const NeedsConstant& need) {
      const size_t before = options.constants.size();
      for (const std::string& name : need.inputs) {
        if (!inputs.contains(name)) continue;
        options.constants.emplace(name, inputs.at(name));
        options.shapes.erase(name);
      }
      if (options.constants.size() == before) throw;
    }
  }
}

} // namespace ingot::translator
