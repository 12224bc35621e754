#include "quantize/samples.hpp"

#include "quantize/npz.hpp"
#include "run/data/data_set.hpp"
#include "run/data/tensors.hpp"
#include "support/files.hpp"

namespace ingot::translator::quantizer {
namespace fs = std::filesystem;
namespace {

/// In order, with 9 before 10, and without the hidden ones.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<std::pair<std::string, fs::path>> keyed;
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.filename().string();
    if (name.starts_with('.')) continue;
    std::string key;
    for (size_t at = 0; at < name.size();) {
      const size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
      key += digits > 0 ? text("{:0>20}", name.substr(at, digits)) : name.substr(at, 1);
      at += std::max<size_t>(digits, 1);
    }
    keyed.emplace_back(key, entry);
  }
  std::ranges::sort(keyed);
  std::vector<fs::path> entries;
  for (const auto& [key, entry] : keyed) entries.push_back(entry);
  return entries;
}

bool fits_declaration(const Ints& sizes, const Declaration& input) {
  return !input.shape || std::ranges::equal(sizes, *input.shape, [](int64_t size, const DeclaredExtent& extent) {
    return extent.size.value_or(size) == size;
  });
}

std::string declared_shape(const Declaration& input) {
  std::vector<std::string> extents;
  for (const auto& [size, name] : input.shape.value())
    extents.push_back(size ? std::to_string(*size) : name.empty() ? "?" : quoted_name(name));
  return "[" + join(extents) + "]";
}

class SampleReader {
public:
  SampleReader(const Source& source, const Options& options)
      : source_(source), options_(options), inputs_(numbered_inputs(source, options)) {
    for (const Declaration& input : declared_inputs(source)) {
      if (find(input.name) == nullptr) inputs_.push_back(input);
    }
  }

  /// As `verify` reads it, or from archives.
  Sample read_folder(const fs::path& folder) const {
    Sample sample{read_inputs_in(folder, source_, options_), {}};
    const std::vector<fs::path> files = entries_of(folder);
    for (const fs::path& file : files) {
      const Declaration* input = input_for(file, files);
      if (file.extension() == ".npz") add_arrays(file, input, sample);
      const bool is_tensor = file.extension() == ".npy" || file.extension() == ".pb";
      if (input != nullptr && is_tensor) sample.files[input->name] = file.string();
    }
    if (sample.inputs.empty()) fail("{} has no inputs: name them input_0.npy and so on, or NAME.npy", folder.string());
    return checked(std::move(sample));
  }

  Samples read_stacks(std::vector<fs::path> files) const {
    std::erase_if(files, [](const fs::path& file) { return file.extension() != ".npy" && file.extension() != ".npz"; });
    Sample stacks;
    for (const fs::path& file : files) {
      const Declaration* input = files.size() == 1 ? sole_input() : nullptr;
      if (const Declaration* named = input_for(file, files)) input = named;
      if (file.extension() == ".npz") {
        add_arrays(file, input, stacks);
      } else if (input != nullptr) {
        add(*input, read_tensor(file, std::nullopt), file, stacks);
      }
    }
    if (stacks.inputs.empty() && !files.empty()) {
      std::vector<std::string> names;
      for (const Declaration& input : inputs_) names.push_back(quoted_name(input.name));
      fail("{} is for none of the model's inputs; name the files or arrays {}, or input_0 and so on", files[0].string(),
           join(names));
    }
    return unstacked(stacks);
  }

private:
  const Declaration* find(const std::string& name) const {
    const auto found = std::ranges::find(inputs_, name, &Declaration::name);
    return found != inputs_.end() ? &*found : nullptr;
  }

  /// The input that needs data, if only one does.
  const Declaration* sole_input() const {
    const auto needs_data = [&](const Declaration& input) {
      return !options_.constants.contains(input.name) &&
             std::ranges::count(options_.states, input.name, &StatePair::input) == 0;
    };
    return std::ranges::count_if(inputs_, needs_data) == 1 ? &*std::ranges::find_if(inputs_, needs_data) : nullptr;
  }

  /// Keras calls a first input "input_1", so the numbers count only if they start at zero.
  const Declaration* input_for(const fs::path& file, const std::vector<fs::path>& siblings) const {
    if (std::ranges::any_of(siblings, [](const fs::path& other) { return other.stem() == "input_0"; })) {
      for (size_t i = 0; i < inputs_.size(); ++i) {
        if (file.stem() == text("input_{}", i)) return &inputs_[i];
      }
    }
    return find(file.stem().string());
  }

  static void add(const Declaration& input, const Tensor& tensor, const fs::path& file, Sample& sample) {
    if (sample.files.contains(input.name))
      fail("{} and {} both hold the input {}", sample.files[input.name], file.string(), quoted_name(input.name));
    sample.inputs[input.name] = tensor;
    sample.files[input.name] = file.string();
  }

  /// An archive has arrays under the names of inputs, or else one array, which is for `fallback`.
  void add_arrays(const fs::path& file, const Declaration* fallback, Sample& sample) const {
    const std::string contents = read_file(file);
    protect(file, "an input");
    NamedTensors arrays;
    try {
      arrays = parse_npz(contents);
    } catch (const Error& error) {
      fail("cannot use {}: {}", file.string(), error.what());
    }
    for (const auto& [name, tensor] : arrays) {
      const Declaration* input = find(name);
      if (input == nullptr && arrays.size() == 1) input = fallback;
      if (input != nullptr) add(*input, tensor, file, sample);
    }
  }

  Samples unstacked(const Sample& stacks) const {
    Samples samples;
    for (const auto& [name, stack] : stacks.inputs) {
      const std::string& file = stacks.files.at(name);
      if (stack.rank() == 0 || stack.sizes()[0] == 0 || stack.count() == 0)
        fail("{} has the shape {}, which holds no samples", file, to_string(stack.sizes()));
      if (!samples.empty() && std::ssize(samples) != stack.sizes()[0]) {
        fail("{} has {} samples, but {} has {}", file, stack.sizes()[0], stacks.files.begin()->second, samples.size());
      }
      samples.resize(stack.sizes()[0]);
      for (int64_t i = 0; i < std::ssize(samples); ++i) {
        Tensor tensor(stack.dtype(), Ints(stack.sizes().begin() + 1, stack.sizes().end()));
        tensor.copy_elements(0, stack, i * tensor.count(), tensor.count());
        samples[i].inputs[name] = tensor;
        samples[i].files[name] = text("sample {} of {}", i, file);
      }
    }
    for (Sample& sample : samples) sample = checked(std::move(sample));
    return samples;
  }

  Sample checked(Sample sample) const {
    for (const auto& [name, file] : sample.files) {
      if (!sample.inputs.contains(name)) continue; // A sequence.
      try {
        sample.inputs[name] = checked(sample.inputs[name], *find(name));
      } catch (const Error& error) {
        fail("cannot use {}: {}", file, error.what());
      }
    }
    return sample;
  }

  /// A sample may lack the batch axis.
  Tensor checked(Tensor tensor, const Declaration& input) const {
    Ints batched = tensor.sizes();
    batched.insert(batched.begin(), 1);
    if (input.shape && fits_declaration(batched, input)) tensor = tensor.reshaped(batched);
    if (!fits_declaration(tensor.sizes(), input) && !options_.shapes.contains(input.name)) {
      fail("it has the shape {}, but the input {} is {}", to_string(tensor.sizes()), quoted_name(input.name),
           declared_shape(input));
    }
    if (input.dtype && input.dtype != tensor.dtype()) tensor = convert(tensor, *input.dtype);
    for (int64_t i = 0; is_float(tensor.dtype()) && i < tensor.count(); ++i) {
      if (!std::isfinite(tensor.real(i)))
        fail("its element {} is {} as {}; leave out such samples", i, tensor.real(i), to_string(tensor.dtype()));
    }
    return tensor;
  }

  const Source& source_;
  const Options& options_;
  std::vector<Declaration> inputs_;
};

} // namespace

std::string Sample::origin() const {
  std::set<std::string> distinct;
  for (const auto& [name, file] : files) distinct.insert(file);
  return join({distinct.begin(), distinct.end()});
}

Samples read_samples(const fs::path& path, const Source& source, const Options& options) {
  if (!fs::exists(path)) fail("--data: there is no folder or file {}", path.string());
  const SampleReader reader(source, options);
  const std::vector<fs::path> entries = fs::is_directory(path) ? entries_of(path) : std::vector{path};
  Samples samples;
  for (const fs::path& entry : entries) {
    if (fs::is_directory(entry)) samples.push_back(reader.read_folder(entry));
  }
  if (samples.empty()) samples = reader.read_stacks(entries);
  if (samples.size() < fewest_samples) {
    fail(
        "too few samples in {}: it has {}, and needs at least {}, better 100. Give a folder for each sample, or a .npy "
        "or .npz file for each input with a leading axis of samples",
        (entries.size() == 1 && fs::is_regular_file(entries[0]) ? entries[0] : path).string(), samples.size(),
        fewest_samples);
  }
  return samples;
}

Options with_shapes_of(const Samples& samples, const Source& source, Options options) {
  const Options given = options;
  options = translator::with_shapes_of(samples[0].inputs, source, options);
  const std::vector<Declaration> declared = declared_inputs(source);
  for (auto& [name, extents] : options.shapes) {
    if (given.shapes.contains(name)) continue;
    const auto input = std::ranges::find(declared, name, &Declaration::name);
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      std::optional<SizeRange>& range = extents[axis].range;
      if (!range) continue;
      for (const Sample& sample : samples) {
        const auto tensor = sample.inputs.find(name);
        if (tensor == sample.inputs.end() || tensor->second.sizes().size() != extents.size()) continue;
        const int64_t size = tensor->second.sizes()[axis];
        range = {std::min(range->lower, size), std::max(range->upper, size)};
      }
      // Inputs that share a named dimension must share its symbol.
      const bool is_declared = input != declared.end() && input->shape && input->shape->size() == extents.size();
      if (range->lower == range->upper || !is_declared || input->shape.value()[axis].name.empty()) continue;
      const std::string& dimension = input->shape.value()[axis].name;
      options.dims[dimension] = *range;
      extents[axis] = {.name = dimension};
    }
  }
  return options;
}

} // namespace ingot::translator::quantizer
