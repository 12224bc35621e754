#include "run/data.hpp"

#include <algorithm>

#include "run/npy.hpp"
#include "run/tensors.hpp"
#include "support/files.hpp"

namespace ingot::translator {
namespace fs = std::filesystem;
namespace {

std::optional<fs::path> find_tensor_file(const fs::path& folder, const std::string& stem) {
  if (stem.find('/') != std::string::npos) return std::nullopt;
  std::error_code too_long;
  for (const char* const extension : {".pb", ".npy"}) {
    if (fs::is_regular_file(folder / (stem + extension), too_long)) return folder / (stem + extension);
  }
  return std::nullopt;
}

NamedTensors read_tensors(const fs::path& folder, const Source& source, const std::string& role,
                          const std::vector<Declaration>& numbered, const std::vector<Declaration>& others) {
  if (const auto extra = find_tensor_file(folder, text("{}_{}", role, numbered.size()));
      extra && std::ranges::count(numbered, extra->stem().string(), &Declaration::name) == 0) {
    fail("{} is one file too many: the model has {} {}s", extra->string(), numbered.size(), role);
  }
  // Keras calls a first input "input_1", so the numbers count only if they start at zero.
  const bool by_number = find_tensor_file(folder, role + "_0").has_value();
  NamedTensors tensors;
  const auto read = [&](const Declaration& declared, const std::optional<fs::path>& file) {
    if (!file || tensors.contains(declared.name)) return;
    if (file->extension() == ".pb") {
      if (auto parts = parse_container_proto(source, declared.name, read_file(*file))) return tensors.merge(*parts);
    }
    // An expected output's type is part of what is checked, unless NumPy chose it.
    const bool converts = role == "input" || file->extension() == ".npy";
    tensors.emplace(declared.name, read_tensor(*file, converts ? declared.dtype : std::nullopt));
  };
  for (size_t i = 0; i < numbered.size(); ++i) {
    read(numbered[i], find_tensor_file(folder, by_number ? text("{}_{}", role, i) : numbered[i].name));
  }
  for (const Declaration& declared : others) read(declared, find_tensor_file(folder, declared.name));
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
  return read_tensors(folder, source, "input", numbered_inputs(source, options), declared_inputs(source));
}

DataSet read_data_set(const fs::path& folder, const Source& source, const Options& options) {
  const std::vector<Declaration> outputs = declared_outputs(source);
  return {read_inputs_in(folder, source, options),
          read_tensors(folder, source, "output", outputs, declarations_of(options.outputs, outputs))};
}

std::vector<fs::path> data_set_folders(const fs::path& folder) {
  std::vector<fs::path> folders;
  while (fs::is_directory(folder / text("test_data_set_{}", folders.size()))) {
    folders.push_back(folder / text("test_data_set_{}", folders.size()));
  }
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
      if (!extent.size && options.dims.contains(extent.name)) {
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
